"""A key that may hold a login code is neither stored nor confirmed, and still stops a repeat."""

import json

import pytest
from support.console import signed_in
from support.keys import headers_with, tables_holding
from support.node import TEMPLATES

from tidings.model.errors import TidingsError

CODE = "739182"
KEY = f"otp-ada-{CODE}"
REQUEST = {"idempotency_key": KEY, "user_id": "ada", "template": "code", "data": {"code": CODE}}
LATER = "2027-01-15T00:00:00Z"
PLAIN = TEMPLATES["code"] | {"category": "transactional"}


async def assert_not_confirmed(node, key=KEY):
    notifications = node.tidings.notifications
    for narrower in ({}, {"user_id": "ada"}, {"template": "code"}):
        assert (await notifications.list({"idempotency_key": key, **narrower})).items == []
    assert (await node.tidings.dead_letters.list({"idempotency_key": key})).items == []
    for wanted in (
        {"idempotency_key": key},
        {"idempotency_key": key, "dry_run": True},
        {"user_id": "ada", "replace_key": key, "dry_run": True},
    ):
        assert (await notifications.cancel_matching(wanted)).canceled == 0
    async with signed_in(node) as console:
        assert "/notification?" not in (await console.get("/search", q=key)).text


async def test_it_is_not_confirmed_while_open_and_not_stored_once_finished(node):
    request = REQUEST | {"replace_key": KEY, "send_at": LATER}
    first = await node.tidings.notifications.send(request)
    await assert_not_confirmed(node)
    assert await tables_holding(node, KEY) == set()
    await node.run(hours=12)

    assert len(node["sms"].sent) == 1
    assert await tables_holding(node, CODE) == set()
    assert (await node.tidings.notifications.send(request)).notification_id == first.notification_id


async def test_repeats_are_recognised_within_a_batch_after_erasure_and_until_the_key_expires(node):
    notifications = node.tidings.notifications
    request = {"idempotency_key": KEY, "template": "code", "data": {"code": CODE}}
    request["user"] = {"id": "bo", "phone": "+12025550188"}
    first, again, other = await notifications.send_batch([request, request, REQUEST | {"template": "order"}])
    assert (again.notification_id, again.duplicate) == (first.notification_id, True)
    assert other.code == "idempotency_conflict"
    await node.run()
    await node.tidings.users.delete("bo")
    assert (await notifications.send(request)).duplicate
    await node.run(days=8)
    assert not (await notifications.send(request)).duplicate


@pytest.mark.parametrize("change", ["to sensitive", "from sensitive", "deleted"])
async def test_a_repeat_is_recognised_when_its_template_has_changed(node, change):
    templates = node.tidings.templates
    if change == "to sensitive":
        await templates.put("code", PLAIN)
    await node.tidings.notifications.send(REQUEST)
    await node.run()
    if change == "deleted":
        await templates.delete("code")
    else:
        await templates.put("code", PLAIN if change == "from sensitive" else TEMPLATES["code"])
    assert (await node.tidings.notifications.send(REQUEST)).duplicate


async def test_no_answer_confirms_it_to_another_team_or_to_a_key_for_other_categories(node):
    await node.tidings.notifications.send(REQUEST)
    http, guess = await node.http(), {"idempotency_key": KEY, "user_id": "ada", "template": "sale"}
    marketer = await headers_with(node, "send", categories=["marketing"])
    assert (await http.post("/v1/notifications", json=REQUEST, headers=marketer)).status_code == 403
    for headers in (await headers_with(node, "send", team="other"), marketer):
        reply = await http.post("/v1/notifications", json=guess, headers=headers)
        assert (reply.status_code, reply.json()["duplicate"]) == (202, False)
    assert (await node.tidings.notifications.send(REQUEST)).duplicate


async def test_a_replace_key_still_replaces_and_cancels_across_categories(node):
    waiting = {"replace_key": "login", "send_at": LATER, "channels": ["sms"], "data": {"code": CODE}}
    sent = [await node.send(template, **waiting) for template in ("order", "code", "code", "order", "code")]
    wanted = {"user_id": "ada", "replace_key": "login"}
    assert (await node.tidings.notifications.cancel_matching(wanted)).canceled == 1
    assert [(await node.outcome(each))[1] for each in sent] == ["replaced"] * 4 + ["canceled"]


async def test_keys_stored_in_plain_text_are_hidden_at_once_and_hashed_in_chunks(start):
    node = await (await start(categories={"otp": {}})).seed()
    await node.tidings.templates.put("code", TEMPLATES["code"] | {"category": "otp"})
    await node.run()
    requests = [
        REQUEST | {"idempotency_key": f"{KEY}-{i}", "replace_key": f"{KEY}-{i}", "send_at": LATER}
        for i in range(300)  # More than one chunk.
    ]
    first, *_ = await node.tidings.notifications.send_batch(requests)
    ordinary = await node.send(idempotency_key="order-1")
    assert await tables_holding(node, KEY) == {"submissions", "queue"}
    await node.close()

    node = await start(categories={"otp": {"sensitive": True}})
    notifications = node.tidings.notifications
    await assert_not_confirmed(node, f"{KEY}-0")
    assert all(each.duplicate for each in await notifications.send_batch(requests))
    await node.run()

    assert await tables_holding(node, KEY) == set()
    assert all(each.duplicate for each in await notifications.send_batch(requests))
    assert (await notifications.list({"idempotency_key": "order-1"})).items[0].notification_id == ordinary
    with pytest.raises(TidingsError, match="different request"):
        await notifications.send(requests[0] | {"data": {"code": "0"}})
    await node.send(replace_key=f"{KEY}-0")
    assert await node.outcome(first.notification_id) == ("suppressed", "replaced")


@pytest.mark.only("postgres")
async def test_a_refusal_does_not_keep_it(node):
    for request in (REQUEST | {"user_id": "nobody"}, REQUEST | {"template": "cdoe"}):
        await node.tidings.core.db.write(
            lambda tx, text: tx.fetch("SELECT enqueue(CAST(CAST(:r AS text) AS jsonb))", r=text),
            json.dumps(request),
        )
    await node.run()
    keys = {each.idempotency_key for each in (await node.tidings.dead_letters.refusals()).items}
    assert keys == {"[hidden]", "otp-ada-[hidden]"}
