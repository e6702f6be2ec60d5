import asyncio
import json
from base64 import b64encode

import pytest
from support.database import intercepting
from support.node import eventually
from support.scripted import DEAD, TRANSIENT, Scripted

from tidings.engine.operations.consistency import audit
from tidings.model.errors import NotFoundError, UnavailableError
from tidings.model.message import Failure, Fault, Sent
from tidings.store import schema

EMAIL, PHONE = "zelda@example.com", "+12025550188"
ZELDA = {
    "id": "zelda-7",
    "name": "Zelda Quill",
    "email": EMAIL,
    "phone": PHONE,
    "attributes": {"pet": "zelda's cat"},
    "devices": [{"platform": "fcm", "token": "zelda-token"}],
}
FILE = {
    "filename": "bill.txt",
    "content_type": "text/plain",
    "content": b64encode(b"a private bill").decode(),
}
LATER = "2027-03-01T00:00:00Z"
HERS = {"user_id": "zelda-7", "data": {"what": "zelda's parcel"}}


async def dump(node):
    async def read(tx):
        return {t: [tuple(r) for r in await tx.fetch(f"SELECT * FROM {t}")] for t in await schema.tables(tx)}

    return await node.tidings.core.db.read(read)


async def traces(node):
    """The tables that hold anything of hers."""
    words = ("zelda", PHONE[1:], FILE["content"].lower())
    return {
        table for table, rows in (await dump(node)).items() if any(w in repr(rows).lower() for w in words)
    }


async def assert_erased(node):
    assert await traces(node) == set()
    assert (await node.tidings.core.db.read(audit)).problems == []


@pytest.fixture
async def node(node):
    await node.tidings.users.put("zelda-7", ZELDA)
    return node


async def test_nothing_of_a_deleted_user_is_left_in_any_table(start):
    email = Scripted("email")
    email.matches_by_provider_id = True
    secret = "whsec_" + "c2VjcmV0" * 4
    crm = {"url": "http://127.0.0.1:1/", "secret": secret, "events": ["delivery.sent", "user.opted_out"]}
    node = await start(
        email,
        sandbox={"allow": ["*@example.com"]},
        subscribers={"crm": crm},
        limits={"sms": {"per_user": "100/h"}},
    )
    tidings = (await node.seed()).tidings
    await tidings.users.patch("ada", {"timezone": "UTC"})  # Where it is day, so the campaign can finish.
    await tidings.users.put("zelda-7", ZELDA | {"email": "zelda.old@example.com"})
    note = {"category": "transactional", "dedupe_window": "1h", "inbox": {"title": "{{ what }}"}}
    await tidings.templates.put("note", note)
    digest = {"category": "transactional", "digest": {"window": "1m"}, "sms": {"text": "{{ items[0].what }}"}}
    await tidings.templates.put("news", digest)
    email.script(Failure(Fault.DEAD_ADDRESS, "550 zelda.old@example.com is unknown"))
    await node.send(**HERS, idempotency_key="welcome-zelda", replace_key="zelda", attachments=[FILE])
    await node.send("news", **HERS)
    await node.run()
    await tidings.users.put("zelda-7", ZELDA)
    await node.run(minutes=2)
    await node.send("news", **HERS)
    await node.send("note", **HERS)
    await node.send(**HERS, send_at=LATER)
    await node.send(to={"email": EMAIL, "sms": "+12025550100"}, data=HERS["data"], idempotency_key=EMAIL)
    await node.send(to={"sms": PHONE}, data=HERS["data"], send_at=LATER)
    await node.campaign()
    adas = await node.send(data={"what": "Ada's parcel"})
    await node.run()
    await tidings.preferences.patch("zelda-7", {"categories": {"marketing": False}})
    await tidings.receipts.record(
        "email", [{"kind": "bounced", "provider_id": "p", "address": EMAIL, "detail": f"no {EMAIL}"}]
    )
    await node.run()
    held = "users submissions attachments queue history captures inbox_items blocks parked_receipts"
    assert await traces(node) == {*held.split()}
    before = await tidings.notifications.get(adas)

    await tidings.users.delete("zelda-7")
    assert await traces(node) <= {"submissions", "captures"}  # Status events, which a worker erases.
    await node.run(minutes=2)

    await assert_erased(node)
    tables = await dump(node)
    assert (len(tables["blocks"]), len(tables["address_opt_outs"])) == (2, 2)
    assert not any(tables[name] for name in ("erasures", "queue", "digests", "recent_content", "inboxes"))
    assert tables["former_addresses"] == []
    assert not [row for row in tables["history"] if "+12025550100" in row]
    assert await tidings.notifications.get(adas) == before


async def test_a_repeat_of_an_erased_request_is_still_a_duplicate_until_its_key_expires(node):
    http = await node.http()
    request = {"idempotency_key": f"welcome-{EMAIL}", "template": "order", "user": ZELDA}
    first = (await http.post("/v1/notifications", json=request)).json()
    await node.tidings.users.delete("zelda-7")

    assert (await http.post("/v1/notifications", json=request)).json() == first | {"duplicate": True}
    other = await http.post("/v1/notifications", json=request | {"data": {"what": "else"}})
    assert other.json()["code"] == "idempotency_conflict"
    await assert_erased(node)
    await node.run(days=8)
    assert (await dump(node))["erased_keys"] == []
    assert not (await http.post("/v1/notifications", json=request)).json()["duplicate"]


@pytest.mark.parametrize("answer", [Sent("zelda-1"), TRANSIENT, DEAD], ids=["sent", "transient", "dead"])
async def test_what_was_in_flight_is_erased_when_it_ends_and_not_tried_again(node, answer):
    node["sms"].hold()
    node["sms"].answer = answer
    await node.send(**HERS)
    await node.send(to={"email": EMAIL, "sms": "+12025550100"}, data=HERS["data"])
    await node.tidings.start_worker()
    await eventually(lambda: len(node["sms"].calls) == 2 == len(node["email"].sent))
    await node.tidings.users.delete("zelda-7")
    node["sms"].release()
    await node.run()
    await node.run(seconds=2)

    await assert_erased(node)
    assert len(node["sms"].calls) == 2


async def test_a_late_bounce_blocks_the_address_and_brings_nothing_back(node):
    sent = await node.send(**HERS, channels=["email"])
    await node.run()
    await node.tidings.users.delete("zelda-7")
    await node.run(minutes=2)
    bounce = {"kind": "bounced", "delivery_id": f"{sent}-email", "address": EMAIL, "detail": f"no {EMAIL}"}
    await node.tidings.receipts.record("email", [bounce])

    assert await node.outcome(sent) == ("failed", "bounced")
    await assert_erased(node)
    again = await node.send(to={"email": EMAIL})
    await node.run()
    assert await node.outcome(again) == ("suppressed", "blocked_address")


async def test_a_worker_finishes_an_interrupted_erasure_and_spares_what_came_after(node, start):
    async def lose_bulk_writes(access, work, transact):
        if access == "bulk":
            raise UnavailableError("The database is not available.")
        return await transact(access, work)

    # Three deliveries each, and an erasure does a hundred at a time.
    await asyncio.gather(*(node.send(**HERS, send_at=LATER if i % 2 else None) for i in range(80)))
    with intercepting(node.tidings, lose_bulk_writes), pytest.raises(UnavailableError):
        await node.tidings.users.delete("zelda-7")
    await node.close()

    node = await start()
    assert await traces(node)
    await node.run(seconds=1)
    await assert_erased(node)
    assert node["email"].calls == []

    await node.tidings.users.put("zelda-7", ZELDA)
    new = [await node.send(**HERS, channels=["sms"]), await node.send(to={"sms": PHONE})]
    await node.run(minutes=2)
    assert [(await node.delivery(each)).address for each in new] == [PHONE, PHONE]


async def test_an_address_that_another_user_shares_is_left_to_them(node):
    await node.tidings.users.put("link", {"phone": PHONE})
    sent = await node.send(to={"sms": PHONE}, send_at=LATER)
    assert (await node.tidings.users.export("zelda-7"))["notifications"] == []
    await node.tidings.users.delete("zelda-7")

    assert await node.outcome(sent) == ("queued", "scheduled")


@pytest.mark.only("postgres")
async def test_a_refusal_no_longer_quotes_a_deleted_user(node):
    for key in (f"welcome-{EMAIL}", "zelda-7/order", "order-7"):
        request = json.dumps({"idempotency_key": key, "template": "missing", "user_id": "ada"})
        await node.tidings.core.db.write(
            lambda tx, text: tx.fetch("SELECT enqueue(CAST(CAST(:r AS text) AS jsonb))", r=text), request
        )
    await node.run()
    await node.tidings.users.delete("zelda-7")

    keys = [each.idempotency_key for each in (await node.tidings.dead_letters.refusals()).items]
    assert keys == ["order-7", "[erased]/order", "welcome-[erased]"]


@pytest.mark.only("postgres")
async def test_a_refusal_no_longer_quotes_what_a_deleted_user_once_had(node):
    kept = [f"welcome-x{EMAIL}", f"{EMAIL}pany", f"code-{PHONE}0"]
    for key in (f"welcome-{EMAIL.upper()}-2.b", f"ada_{EMAIL}/{PHONE}", *kept):
        request = json.dumps({"idempotency_key": key, "template": "missing", "user_id": "ada"})
        await node.tidings.core.db.write(
            lambda tx, text: tx.fetch("SELECT enqueue(CAST(CAST(:r AS text) AS jsonb))", r=text), request
        )
    await node.run()
    await node.tidings.users.put("zelda-7", {"email": "new@example.com"})
    await node.tidings.users.delete("zelda-7")

    keys = [each.idempotency_key for each in (await node.tidings.dead_letters.refusals()).items]
    assert keys[::-1] == ["welcome-[erased]-2.b", "ada_[erased]/[erased]", *kept]


async def test_an_export_holds_all_of_one_user_but_security_data(start):
    node = await (await start(sandbox={})).seed()
    tidings = node.tidings
    await tidings.users.put("zelda-7", ZELDA)
    await tidings.templates.put("note", {"category": "transactional", "inbox": {"title": "{{ what }}"}})
    await tidings.topics.subscribe("news", "zelda-7")
    await tidings.preferences.patch("zelda-7", {"categories": {"marketing": False}})
    sent = [
        await node.send(**HERS, channels=["email"], attachments=[FILE]),
        await node.send("note", **HERS),
        await node.send(to={"email": EMAIL}),
        await node.send(to={"email": EMAIL}, send_at=LATER),
        await node.send("code", user_id="zelda-7", data={"code": "918273"}, idempotency_key="otp-918273"),
    ]
    await node.send()
    await node.run()
    await tidings.blocks.add({"channel": "sms", "address": PHONE})

    reply = await (await node.http()).get("/v1/users/zelda-7/export")
    exported = reply.json()
    assert exported == await tidings.users.export("zelda-7")
    assert (exported["user"]["attributes"], exported["topics"]) == (ZELDA["attributes"], ["news"])
    assert exported["devices"][0]["token"] == "zelda-token"
    assert exported["preferences"]["categories"] == {"marketing": False}
    assert [each["address"] for each in exported["blocks"]] == [PHONE]
    assert [each["title"] for each in exported["inbox"]] == ["zelda's parcel"]
    assert [each["notification_id"] for each in exported["notifications"]] == sent
    first = exported["notifications"][0]
    assert (first["data"], first["attachments"]) == (HERS["data"], [FILE])
    assert first["captured"][0]["content"]["text"] == "Hello zelda's parcel"
    assert "918273" not in reply.text
    assert "ada@" not in reply.text
    assert (await tidings.keys.audit_log()).items[0].action == "export_user"
    with pytest.raises(NotFoundError):
        await tidings.users.export("nobody")
