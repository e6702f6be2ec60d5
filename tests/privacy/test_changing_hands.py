"""What was sent `to` an address belongs to whoever had the address at the time."""

import json

import pytest
from holds.test_restoring import execute
from support.keys import tables_holding
from support.scripted import Scripted

DESK = {"email": "desk@example.com"}
PHONE = "+5511987654321"
LATER = "2027-03-01T00:00:00Z"


async def exported(node, user_id):
    return [each["data"]["what"] for each in (await node.tidings.users.export(user_id))["notifications"]]


async def hand_to(node, *holders):
    for each in ("alice", "bob"):
        await node.tidings.users.put(each, DESK if each in holders else {})


@pytest.mark.parametrize(("deleted", "other"), [("alice", "bob"), ("bob", "alice")])
@pytest.mark.parametrize("send_at", [None, LATER])
async def test_each_holder_has_what_was_sent_in_their_time(node, deleted, other, send_at):
    turns = {"invited": [], "alice-1": ["alice"], "between": [], "bob-1": ["bob"], "shared": ["alice", "bob"]}
    for what, holders in (turns | {"alice-2": ["alice"], "bob-2": ["bob"]}).items():
        await hand_to(node, *holders)
        await node.send(to=DESK, data={"what": what}, send_at=send_at)
    await node.run()
    own = {"alice": ["invited", "alice-1", "alice-2"], "bob": ["bob-1", "bob-2"]}
    assert {each: await exported(node, each) for each in own} == own

    await node.tidings.users.delete(deleted)
    for what in (*own[deleted], "between"):
        assert await tables_holding(node, what) == set()
    assert {*own[other], "shared"} == {*await exported(node, other)}


async def test_the_export_of_an_address_leaves_out_what_a_user_got_there(node):
    await hand_to(node, "alice")
    await node.send(to=DESK, data={"what": "payslip"})
    await hand_to(node)
    guests = await node.send(to=DESK)
    found = await node.tidings.users.export_address({"channel": "email", "address": DESK["email"]})
    assert [each["notification_id"] for each in found["notifications"]] == [guests]


@pytest.mark.parametrize("spelling", [PHONE, "+551187654321"])
@pytest.mark.parametrize("changes_hands", [False, True])
async def test_a_phone_number_covers_whatsapp(start, spelling, changes_hands):
    node = await start(Scripted("whatsapp"), Scripted("sms"))
    users = node.tidings.users
    await node.tidings.templates.put(
        "chat", {"category": "transactional", "whatsapp": {"text": "{{ what }}"}}
    )
    await users.put("alice", {"phone": PHONE})
    await node.send("chat", to={"whatsapp": spelling}, data={"what": "payslip"})
    if changes_hands:
        await users.put("alice", {})
        await users.put("bob", {"phone": PHONE})
        await node.send("chat", to={"whatsapp": spelling}, data={"what": "parcel"})
    await node.run()
    assert await exported(node, "alice") == ["payslip"]
    await users.delete("alice")
    assert await tables_holding(node, "payslip") == set()
    if changes_hands:
        assert await exported(node, "bob") == ["parcel"]


async def test_copies_to_a_deleted_user_are_canceled_and_lose_the_address(node):
    await hand_to(node, "alice")
    sent, waiting = [await node.send(user_id="ada", to=DESK, send_at=at) for at in (None, LATER)]
    await node.run()
    await hand_to(node, "bob")
    bobs = await node.send(user_id="ada", to=DESK, send_at=LATER)
    await node.tidings.users.delete("alice")
    assert await node.outcome(waiting) == ("suppressed", "canceled")
    assert [(await node.delivery(each)).address for each in (sent, waiting, bobs)] == [
        None,
        None,
        DESK["email"],
    ]
    assert (await node.tidings.notifications.get(sent)).user_id == "ada"


@pytest.mark.only("postgres")
@pytest.mark.parametrize("held", [False, True])
async def test_an_enqueued_request_does_not_bring_a_deleted_user_back(node, database, held):
    await hand_to(node, "alice")
    recipients = [{"user": {"id": "alice", **DESK}}, {"user_id": "ada"}]
    if held:
        recipients += [{"user_id": "alice"}, {"to": {"email": "DESK@example.com"}}, {"to": {"email": 1}}]
    for i, each in enumerate(recipients):
        request = {"idempotency_key": str(i), "template": "order", "channels": ["email"], "data": {"what": i}}
        await execute(database, "SELECT tidings.enqueue($1)", json.dumps(request | each))
    await execute(database, "UPDATE tidings.outbox SET enqueued_at = $1", node.clock.now())
    node.clock.advance(seconds=1)
    if held:
        await node.tidings.hold.place()
    await node.tidings.users.delete("alice")
    await node.tidings.hold.release({"action": "send"})
    await node.run()
    assert [each.to for each in node["email"].sent] == ["ada@example.com"]
    assert await tables_holding(node, "alice") == set()
