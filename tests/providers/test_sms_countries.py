import pytest
from msgspec.structs import replace
from providers.vendors import sns, twilio

from tidings.model.errors import InvalidError
from tidings.model.message import Fault
from tidings.providers.sms.countries import AllowedCountries

NUMBERS = {
    "US": "+12025550143",
    "CA": "+14165550143",
    "JM": "+18765550143",
    "GB": "+447700900123",
    "IM": "+447624123456",
    "KZ": "+77012345678",
    "DE": "+4915112345678",
    "satellite": "+881612345678",
}


@pytest.mark.parametrize(
    ("listed", "sender", "reached"),
    [
        (["US"], None, ["US"]),
        (["ca", "DE"], None, ["CA", "DE"]),
        (["GB", "RU"], None, ["GB"]),
        (None, "+14165550100", ["CA"]),
        (None, "+1 (416) 555-0100", ["CA"]),
        (["DE"], "+14165550100", ["DE"]),
        (["*"], None, list(NUMBERS)),
    ],
)
def test_countries_that_share_a_calling_code_are_told_apart(listed, sender, reached):
    allowed = AllowedCountries(listed, sender=sender, at="countries")
    assert [name for name, number in NUMBERS.items() if allowed.refusal(number) is None] == reached


@pytest.mark.parametrize(
    ("listed", "sender", "cause"),
    [
        (["UK"], None, "'UK' is not"),
        ([], "+12025550100", "list the"),
        *[(None, sender, "list the") for sender in ("12345", "Shop", "+1", "+881612345678")],
    ],
)
def test_an_unclear_list_is_refused(listed, sender, cause):
    with pytest.raises(InvalidError, match=cause):
        AllowedCountries(listed, sender=sender, at="countries")


@pytest.mark.parametrize("vendor", [twilio.VENDOR, sns.VENDOR], ids=["twilio", "sns"])
async def test_a_text_to_another_country_never_reaches_the_vendor(vendor, tmp_path):
    async with vendor.running(tmp_path) as (provider, server):
        failure = await provider.send(replace(vendor.message(server), to=NUMBERS["JM"]))
    assert (failure.fault, bool(failure.scope), server.requests) == (Fault.REJECTED, True, [])
    assert "JM" in failure.detail and "providers.vendor.countries" in failure.detail
