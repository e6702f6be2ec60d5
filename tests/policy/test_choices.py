import pytest

from tidings.model.category import BUILT_IN_CATEGORIES, Category
from tidings.model.user import Choice
from tidings.policy.consent import refusal

CATEGORIES = BUILT_IN_CATEGORIES | {
    "offers": Category(marketing=True),
    "texts": Category(opt_in=("sms",)),
    "beta": Category(opt_in=True),
}


@pytest.mark.parametrize(
    ("category", "said", "expected"),
    [
        ("security", "-*/sms -security/*", None),
        ("transactional", "-*/sms", "opted_out"),
        ("transactional", "-transactional/sms", "opted_out"),
        ("transactional", "-transactional/* -marketing/* -*/email", None),
        ("offers", "-marketing/*", "opted_out"),
        ("offers", "+offers/sms -marketing/*", "opted_out"),
        ("offers", "-marketing/* +offers/sms", None),
        ("offers", "-offers/sms +offers/*", "opted_out"),
        ("offers", "-*/sms +offers/sms", "opted_out"),
        ("texts", "+texts/* +*/sms", "no_consent"),
        ("texts", "+texts/sms", None),
        ("beta", "+beta/email", "no_consent"),
        ("beta", "+beta/*", None),
    ],
)
def test_an_opt_out_lasts_until_a_narrower_opt_in_follows_it(category, said, expected):
    choices = {word[1:]: Choice(word[0] == "+", at, "api") for at, word in enumerate(said.split())}
    assert refusal(category, CATEGORIES[category], "sms", choices, {}) == expected
