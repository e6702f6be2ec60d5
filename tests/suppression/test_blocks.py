import itertools

import pytest
from support.reporting import blocked
from support.scripted import DEAD

from tidings.policy.suppression import BlockState, after

BRAZILIAN = ("+5511987654321", "+551187654321")
"""Two spellings of one mobile number."""


@pytest.mark.parametrize(
    ("events", "reason"),
    [
        (["stopped", "started"], None),
        (["stopped", "started", "stopped"], "stopped"),
        (["started", "stopped", "stopped", "started"], None),
        (["bounced", "stopped", "started"], "bounced"),
        (["stopped", "manual", "started"], "manual"),
    ],
)
def test_start_lifts_only_an_earlier_stop_in_whatever_order_they_are_reported(events, reason):
    for order in itertools.permutations(enumerate(events, 1)):
        state = BlockState()
        for at, event in order * 2:
            state = after(state, event, at, 100)
        assert state.reason == reason, order


async def test_a_block_outlives_its_user_until_it_is_removed(node):
    http = await node.http()
    block = (await http.post("/v1/blocks", json={"channel": "email", "address": " ADA@Example.com"})).json()
    assert block["reason"] == "manual"
    await node.tidings.users.delete("ada")
    await node.tidings.users.put("again", {"email": "ada@example.com"})
    first = await node.send(user_id="again", channels=["email"])
    await node.run()
    assert await node.outcome(first) == ("suppressed", "blocked_address")

    assert (await http.delete(f"/v1/blocks/{block['id']}")).status_code == 204
    assert (await http.delete(f"/v1/blocks/{block['id']}")).status_code == 404
    second = await node.send(user_id="again", channels=["email"])
    await node.run()
    assert await node.outcome(second) == ("sent", None)


async def test_a_dead_address_is_listed_and_can_be_removed_by_any_spelling(node):
    node["sms"].script(DEAD)
    await node.send(channels=["sms"])
    await node.run()
    assert await blocked(node) == {"+12025550143": "bounced"}
    http = await node.http()
    for query in ("address=+12025550143", "channel=sms&address=%2B1 202 555 0143"):
        assert len((await http.get(f"/v1/blocks?{query}")).json()["items"]) == 1
    await http.request("DELETE", "/v1/blocks", json={"channel": "sms", "address": "+1 (202) 555-0143"})
    assert await blocked(node) == {}


async def test_a_batch_answers_each_item_and_the_list_pages_through_all(node):
    http = await node.http()
    emails = [f"u{i}@example.com" for i in range(25)]
    others = [("email", emails[0]), ("sms", "+12025550100"), ("email", "nope"), ("push", "t"), ("emial", "x")]
    items = [{"channel": c, "address": a} for c, a in [("email", each) for each in emails] + others]
    results = (await http.post("/v1/blocks/batch", json={"blocks": items})).json()["results"]
    assert results[25] == results[0]
    assert [each.get("field") for each in results[26:]] == [None, "address", "channel", "channel"]

    seen, cursor = [], ""
    while cursor is not None:
        page = (
            await http.get("/v1/blocks", params={"channel": "email", "limit": 10, "cursor": cursor})
        ).json()
        seen, cursor = seen + [each["address"] for each in page["items"]], page["next_cursor"]
    assert sorted(seen) == sorted(emails)
    assert len(await blocked(node)) == 26
    assert (await http.get("/v1/blocks?cursor=x")).json()["field"] == "cursor"


async def listed(node, **query):
    answer = await (await node.http()).get("/v1/blocks", params=query)
    assert answer.status_code == 200, answer.text
    return [each["address"] for each in answer.json()["items"]]


async def test_a_users_blocks_are_listed_newest_first_and_can_be_narrowed(node):
    email, phone, other = "ada@example.com", "+12025550143", "bob@example.com"
    await node.tidings.users.put("bob", {"email": other})
    await node.tidings.users.put("unblocked", {"email": "cy@example.com"})
    for channel, address in (("email", email), ("email", other), ("sms", phone)):
        await node.tidings.blocks.add({"channel": channel, "address": address})
        node.clock.advance(seconds=1)

    assert await listed(node, user_id="ada") == [phone, email]
    first = await node.tidings.blocks.list({"user_id": "ada", "limit": 1})
    assert [each.address for each in first.items] == [phone]
    assert await listed(node, user_id="ada", cursor=first.next_cursor) == [email]
    assert await listed(node, user_id="ada", channel="email") == [email]
    assert await listed(node, user_id="bob", channel="sms") == []
    assert await listed(node, user_id="ada", address="+1 (202) 555-0143") == [phone]
    assert await listed(node, user_id="ada", channel="email", address="ADA@Example.com") == [email]
    assert await listed(node, user_id="ada", address=other) == []
    assert await listed(node, user_id="ada", address="no address") == []
    assert await listed(node, user_id="unblocked") == []
    assert await listed(node, user_id="nobody") == []
    assert await listed(node, user_id="nobody", address=email) == []


@pytest.mark.parametrize(("own", "other"), [BRAZILIAN, BRAZILIAN[::-1]])
async def test_a_users_blocks_include_the_other_spelling_of_their_phone(node, own, other):
    await node.tidings.users.put("bia", {"phone": own})
    await node.tidings.blocks.add({"channel": "sms", "address": other})

    assert await listed(node, user_id="bia") == [other]
    assert await listed(node, user_id="bia", address=own) == [other]
    assert await listed(node, user_id="ada") == []


@pytest.mark.only("sqlite")
async def test_a_webhook_url_is_listed_without_its_secret(node):
    url = "https://hooks.slack.com/services/T0/B0/the-secret"
    await node.tidings.blocks.add({"channel": "slack", "address": url})
    [block] = (await node.tidings.blocks.list({"address": url})).items
    assert "the-secret" not in block.address
