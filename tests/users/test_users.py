from datetime import UTC, datetime

import email_validator
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tidings.model.channels.addresses import normalize_email
from tidings.model.errors import InvalidError


async def test_patch_merges_and_put_replaces_all_but_devices_and_preferences(node):
    http = await node.http()
    await http.patch("/v1/users/ada/preferences", json={"channels": {"sms": False}})
    await http.patch("/v1/users/ada", json={"attributes": {"plan": "pro", "seats": 1, "old": 1}})
    await http.patch("/v1/users/ada", json={"attributes": {"old": None}, "phone": None})
    await http.patch("/v1/users/ada", json={"attributes": {"seats": True}})
    user = (await http.get("/v1/users/ada")).json()
    assert (user["name"], user["phone"], user["attributes"]) == ("Ada", None, {"plan": "pro", "seats": True})
    assert user["attributes"]["seats"] is True

    user = (await http.put("/v1/users/ada", json={"locale": "DE_at"})).json()
    assert (user["name"], user["locale"], user["attributes"], len(user["devices"])) == (None, "de-AT", {}, 1)
    assert (await node.tidings.preferences.get("ada")).channels == {"sms": False}


async def test_bad_input_names_its_field_and_stores_nothing(node):
    http = await node.http()
    for field, body in [
        ("email", {"email": "ada@"}),
        ("emial", {"emial": "ada@example.com"}),
        ("phone", {"phone": "07700 900123"}),
        ("phone", {"phone": "4.47701E+11"}),
        ("timezone", {"timezone": "Mars/Olympus"}),
        ("locale", {"locale": "German"}),
        ("name", {"name": "x" * 1001}),
        ("id", {"id": "other"}),
        ("attributes", {"attributes": {"a": "x" * 70_000}}),
        ("addresses.pigeon", {"addresses": {"pigeon": "loft"}}),
        ("addresses.sms", {"addresses": {"sms": "+12025550143"}}),
        ("devices[0]", {"devices": [{"platform": "apns", "token": "<not hex>"}]}),
        ("devices[0]", {"devices": [{"platform": "webpush", "token": "https://["}]}),
    ]:
        reply = await http.put("/v1/users/new", json=body)
        assert (reply.status_code, reply.json()["field"]) == (422, field)
    assert (await http.get("/v1/users/a%00b")).status_code == 422
    assert (await http.get("/v1/users/new")).status_code == 404


async def test_a_phone_number_has_one_spelling(start):
    users = (await start(default_region="GB")).tidings.users
    spellings = dict.fromkeys(
        ["07700 900123", "7700900123", "+44 (0)7700 900123", "0044 7700 900123"], "+447700900123"
    ) | {"+47 68 05 00 00": "+4768050000", "+1 (202) 555-0143": "+12025550143"}
    assert {typed: (await users.put(1, {"phone": typed})).phone for typed in spellings} == spellings
    with pytest.raises(InvalidError, match="spreadsheet"):
        await users.put(1, {"phone": "4.47701E+11"})


async def test_old_zone_names_work(node):
    for zone, due in [("Asia/Calcutta", (3, 30)), ("europe/kiev", (7, 0))]:
        await node.tidings.users.patch("ada", {"timezone": zone})
        sent = await node.send(channels=["sms"], send_at="2027-01-15T09:00:00")
        assert (await node.delivery(sent)).next_attempt_at == datetime(2027, 1, 15, *due, tzinfo=UTC)


async def test_a_batch_answers_each_item_in_order(node):
    http = await node.http()
    users = [{"id": 7, "name": "A"}, {"name": "no id"}, 5, {"id": "7", "locale": "de"}]
    results = (await http.post("/v1/users/batch", json={"users": users})).json()["results"]

    assert [each.get("status") or each["created"] for each in results] == [True, 422, 422, False]
    user = await node.tidings.users.get(7)
    assert (user.name, user.locale) == ("A", "de")
    assert (await http.post("/v1/users/batch", json={"users": [{}] * 1001})).json()["limit"] == "batch_size"


async def test_deleting_a_user_cancels_what_waits(node):
    http = await node.http()
    sent = await node.send(channels=["sms"], send_at="2027-02-01T09:00:00Z")

    assert [(await http.delete("/v1/users/ada")).status_code for _ in range(2)] == [204, 404]
    assert await node.outcome(sent) == ("suppressed", "canceled")


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(["Ada", "INFO", "a" * 250]) | st.text('aB.+"@ é<', max_size=4),
    st.sampled_from(["Example.COM", "straße.example", "a.invalid", "b.com>", "b.com "])
    | st.text("aB.-@ 1", max_size=6),
)
def test_remembering_domains_changes_no_verdict_on_an_email_address(local, domain):
    address = f"{local}@{domain}"
    try:
        checked = email_validator.validate_email(
            address.strip(), test_environment=True, check_deliverability=False
        )
    except ValueError:
        with pytest.raises(ValueError, match="not an email address"):
            normalize_email(address)
    else:
        assert normalize_email(address) == f"{checked.local_part}@{checked.ascii_domain}"
