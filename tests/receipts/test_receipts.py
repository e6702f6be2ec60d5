import asyncio
import itertools
import json
from collections import Counter

import pytest
from providers.vendors import postmark, ses
from standardwebhooks import Webhook
from support.database import intercepting
from support.http_server import HttpServer, Response
from support.node import eventually
from support.reporting import Reporting, blocked, report
from support.scripted import TRANSIENT, UNKNOWN

from tidings.model.clock import to_datetime
from tidings.model.errors import UnavailableError
from tidings.model.message import Sent
from tidings.store import counts

ADA_EMAIL, ADA_PHONE = "ada@example.com", "+12025550143"


@pytest.fixture
async def node(start):
    providers = Reporting("email", by_provider_id=True), Reporting("sms"), Reporting("sms", "backup")
    return await (await start(*providers, Reporting("push:fcm", "push"))).seed()


async def sent(node, channel="email", template="order", **fields):
    notification = await node.send(template, channels=[channel], **fields)
    await node.run()
    return await node.delivery(notification)


async def in_flight(node, channel):
    node[channel].hold()
    notification = await node.send(channels=[channel])
    await node.tidings.start_worker()
    await eventually(lambda: node[channel].calls)
    return await node.delivery(notification)


async def now(node, delivery):
    return await node.delivery(delivery.notification_id)


async def totals(node):
    found = Counter()
    for count in await node.tidings.core.db.read(counts.overall):
        found[count.status] += count.total
    return +found


async def rows_in(node, table):
    return await node.tidings.core.db.read(lambda tx: tx.value(f"SELECT count(*) FROM {table}"))


def about(delivery, kind, **more):
    return {"kind": kind, "delivery_id": delivery.id, **more}


async def test_delivered_before_the_worker_has_heard_back_stays_delivered_and_counts_once(node):
    node["sms"].answer = Sent("m-1")
    delivery = await in_flight(node, "sms")
    await report(node, "sms", about(delivery, "delivered"))
    node["sms"].release()
    await node.run()
    await report(node, "sms", about(delivery, "sent"))
    await report(node, "sms", about(delivery, "delivered"))

    delivery = await now(node, delivery)
    assert (delivery.status, delivery.attempts, delivery.provider_id) == ("delivered", 1, "m-1")
    assert sorted(each.event for each in delivery.history) == ["delivered", "sent"]
    assert await totals(node) == {"accepted": 1, "delivered": 1}


async def test_a_receipt_cancels_the_retry_of_a_call_that_got_no_answer(node):
    node["sms"].script(UNKNOWN)
    delivery = await sent(node, "sms")
    assert delivery.reason == "retrying"
    await report(node, "sms", about(delivery, "sent"))
    await node.run(hours=2)
    assert await node.outcome(delivery.notification_id) == ("sent", None)
    assert len(node["sms"].calls) + len(node["backup"].calls) == 1


async def test_an_attempt_that_a_receipt_overtook_is_still_recorded(node):
    node["sms"].script(UNKNOWN)
    delivery = await in_flight(node, "sms")
    await report(node, "sms", about(delivery, "delivered"))
    node["sms"].release()
    await node.run(hours=2)
    delivery = await now(node, delivery)
    assert (delivery.status, delivery.attempts, len(node["sms"].calls)) == ("delivered", 1, 1)
    assert "unknown_outcome" in [each.event for each in delivery.history]


async def test_every_order_of_receipts_ends_alike(node):
    ends = {
        ("sent", "failed", "delivered"): ("delivered", None),
        ("delivered", "bounced"): ("failed", "bounced"),
    }
    cases = [(order, end) for kinds, end in ends.items() for order in itertools.permutations(kinds)]
    for number, (order, end) in enumerate(cases):
        delivery = await sent(node, to={"email": f"r{number}@example.com"})
        for kind in order * 2:
            await node.tidings.receipts.record("email", [about(delivery, kind)])
        delivery = await now(node, delivery)
        assert (delivery.status, delivery.reason) == end
        assert sorted(each.event for each in delivery.history) == sorted({"sent", *order})
    assert await blocked(node) == {"r6@example.com": "bounced", "r7@example.com": "bounced"}
    assert await totals(node) == {"accepted": 8, "delivered": 6, "failed": 2}


async def test_receipts_that_race_with_workers_and_each_other_keep_the_counts_right(node):
    await node.add_users(60)
    posts = []

    def answer(message):
        receipts = [
            {"kind": "delivered", "delivery_id": message.id},
            {"kind": "complained", "provider_id": message.to},
        ]
        posts.extend(
            asyncio.create_task(node.tidings.receipts.record("email", [each])) for each in receipts * 2
        )
        return Sent(message.to)

    node["email"].answer = answer
    await node.campaign(channels=["email"])
    await node.run()
    await asyncio.gather(*posts)
    await node.run(seconds=2)
    assert await totals(node) == {"accepted": 61, "delivered": 61, "complained": 61}


async def test_a_bounce_that_comes_before_its_reference_is_known_is_applied_later(node):
    node["email"].answer = Sent("m-77")
    delivery = await in_flight(node, "email")
    await report(
        node, "email", {"kind": "bounced", "provider_id": "m-77"}, {"kind": "failed", "provider_id": "other"}
    )
    node["email"].release()
    await node.run()
    assert await node.outcome(delivery.notification_id) == ("failed", "bounced")
    assert await blocked(node) == {ADA_EMAIL: "bounced"}

    await node.run(hours=23)
    assert await rows_in(node, "parked_receipts") == 1
    await node.run(hours=1)
    assert await rows_in(node, "parked_receipts") == 0


async def test_a_reference_that_is_learnt_after_a_receipt_ended_the_delivery_still_matches(node):
    node["email"].answer = Sent("m-77")
    delivery = await in_flight(node, "email")
    await report(node, "email", about(delivery, "delivered"))
    node["email"].release()
    await node.run()
    await report(node, "email", {"kind": "bounced", "provider_id": "m-77"})
    assert await node.outcome(delivery.notification_id) == ("failed", "bounced")


async def test_vendor_ids_are_kept_only_where_needed_and_only_for_the_retention(node):
    node["email"].answer = node["sms"].answer = Sent("m-1")
    await sent(node, "sms")
    await sent(node, "email")
    await report(node, "sms", {"kind": "started", "address": ADA_PHONE})
    await node.run(days=29)
    assert [await rows_in(node, table) for table in ("provider_ids", "block_lifts")] == [1, 1]
    await node.run(days=2)
    assert [await rows_in(node, table) for table in ("provider_ids", "block_lifts")] == [0, 0]


async def test_a_provider_cannot_speak_for_a_delivery_that_it_was_not_given(node):
    delivery = await sent(node, "sms")
    waiting = await node.delivery(await node.send(channels=["sms"], send_at="2027-02-01T00:00:00Z"))
    await report(node, "backup", about(delivery, "bounced"))
    await report(node, "sms", about(waiting, "delivered"), {"kind": "bounced", "delivery_id": "no\0such"})
    assert [(await now(node, each)).status for each in (delivery, waiting)] == ["sent", "queued"]
    assert await blocked(node) == {}


@pytest.mark.only("sqlite")
async def test_after_a_failover_the_first_provider_can_confirm_but_not_fail_it(node):
    node["sms"].script(TRANSIENT)
    delivery = await sent(node, "sms")
    await node.run(minutes=1)
    await report(node, "sms", about(delivery, "failed"))
    assert ((found := await now(node, delivery)).status, found.provider) == ("sent", "backup")
    await report(node, "sms", about(delivery, "delivered"))
    assert ((found := await now(node, delivery)).status, found.provider) == ("delivered", "sms")


@pytest.mark.only("sqlite")
@pytest.mark.parametrize(
    ("detail", "kept"),
    [
        ("cannot deliver 'Your code is 481 516'", "[hidden]"),
        ("554 5.7.1 https://example.com/login?code=481516 is listed", "5.7.1 [hidden]"),
        ("undelivered: Twilio error 30003", "error 30003 [hidden]"),
    ],
)
async def test_a_receipt_for_a_login_code_keeps_only_its_error_codes(node, detail, kept):
    code, order = await sent(node, "sms", "code", data={"code": "481516"}), await sent(node, "sms")
    await report(node, "sms", *(about(each, "failed", detail=detail) for each in (code, order)))
    assert [(await now(node, each)).history[-1].detail for each in (code, order)] == [kept, detail]


async def test_a_stop_to_the_only_sender_blocks_even_a_code_until_start(start):
    node = await (await start(Reporting("sms"))).seed()
    await report(node, "sms", {"kind": "stopped", "address": "+1 202 555 0143"})
    assert (await sent(node, "sms", "code", data={"code": "1"})).reason == "blocked_address"
    await report(node, "sms", {"kind": "started", "address": ADA_PHONE})
    assert (await sent(node, "sms", "code", data={"code": "2"})).status == "sent"


@pytest.mark.only("sqlite")
async def test_a_late_refusal_of_an_earlier_text_does_not_undo_a_start(node):
    delivery = await sent(node, "sms")
    node.clock.advance(minutes=1)
    await report(node, "sms", {"kind": "started", "address": ADA_PHONE})
    node.clock.advance(minutes=1)
    await report(node, "sms", about(delivery, "failed"), about(delivery, "stopped", address=ADA_PHONE))
    assert await blocked(node) == {}


async def test_a_repeated_bounce_does_not_bring_back_a_block_that_was_removed(node):
    receipts = [
        about(await sent(node), "bounced"),
        {"kind": "bounced", "address": ADA_EMAIL, "at": node.clock.now()},
    ]
    await report(node, "email", *receipts)
    await node.tidings.blocks.remove({"channel": "email", "address": ADA_EMAIL})
    await report(node, "email", *receipts)
    assert await blocked(node) == {}
    await report(node, "email", about(await sent(node), "bounced"))
    assert await blocked(node) == {ADA_EMAIL: "bounced"}


@pytest.mark.only("sqlite")
async def test_a_bounced_push_disables_the_device(node):
    await report(node, "push", about(await sent(node, "push"), "bounced"))
    assert (await node.tidings.users.get("ada")).devices == []
    assert await blocked(node) == {}


async def test_a_complaint_ends_marketing_alone_and_is_not_renewed_by_a_repeat(node):
    complaint = about(await sent(node, template="sale"), "complained")
    await report(node, "email", complaint, complaint)
    assert (await sent(node, template="sale")).reason == "opted_out"
    assert (await sent(node, template="sale", to={"email": ADA_EMAIL})).reason == "opted_out"
    assert (await sent(node)).status == "sent"

    await node.tidings.preferences.patch("ada", {"categories": {"marketing": True}})
    await report(node, "email", complaint)
    assert (await sent(node, template="sale")).status == "sent"
    assert (await totals(node))["complained"] == 1


async def test_an_address_with_no_delivery_of_ours_is_still_blocked_or_opted_out(node):
    await report(
        node,
        "email",
        {"kind": "bounced", "address": "Gone@Example.com", "provider_id": "theirs"},
        {"kind": "bounced", "address": "not an address"},
        {"kind": "unsubscribed", "address": ADA_EMAIL, "delivery_id": "pruned"},
        {"kind": "complained", "address": "new@example.com"},
    )
    assert (await sent(node, to={"email": "gone@example.com"})).reason == "blocked_address"
    assert (await node.tidings.preferences.get("ada")).categories == {"marketing": False}
    assert (await sent(node, template="sale", to={"email": "new@example.com"})).reason == "opted_out"


async def test_a_report_about_an_erased_user_blocks_their_address_without_storing_it(node):
    text = await sent(node, "sms")
    await sent(node, to={"email": "guest@example.com"})
    await node.tidings.users.delete("ada")
    await node.run(minutes=2)
    await report(node, "sms", about(text, "stopped", address=ADA_PHONE))
    await report(
        node,
        "email",
        {"kind": "bounced", "provider_id": "pruned", "address": ADA_EMAIL, "detail": f"no {ADA_EMAIL}"},
        {"kind": "bounced", "address": "guest@example.com"},
    )

    blocks = (await node.tidings.blocks.list()).items
    assert Counter(each.address for each in blocks) == {None: 2, "guest@example.com": 1}
    [parked] = await node.tidings.core.db.read(lambda tx: tx.column("SELECT receipt FROM parked_receipts"))
    assert ADA_EMAIL not in parked
    assert (await sent(node, to={"email": ADA_EMAIL})).reason == "blocked_address"
    assert (await sent(node, "sms", to={"sms": ADA_PHONE})).reason == "blocked_address"


@pytest.mark.only("sqlite")
async def test_the_provider_sees_the_request_as_the_vendor_made_it(start):
    node = await start(Reporting("sms"), public_url="https://example.com/notify")
    http = await node.http()
    answer = await http.post("/callbacks/sms?a=%2B1&b", content=b"[]", headers={"Authorization": "vendor"})
    assert (answer.status_code, answer.content) == (200, b"")
    assert node["sms"].callbacks[0].url == "https://example.com/notify/callbacks/sms?a=%2B1&b"


@pytest.mark.only("sqlite")
async def test_a_callback_that_is_not_stored_is_not_acknowledged(node):
    async def chunks():
        for _ in range(33):
            yield b" " * 65536

    async def lost(access, work, transact):
        if access == "read":
            return await transact(access, work)
        raise UnavailableError("The database is away.")

    http, stop = await node.http(), [{"kind": "stopped", "address": ADA_PHONE}]
    assert (await http.post("/callbacks/sms", json=stop)).status_code == 401
    assert (await http.post("/callbacks/nobody", json=stop)).status_code == 404
    assert (await http.get("/callbacks/sms")).status_code == 405
    assert (await http.post("/callbacks/sms", content=b" " * (2**21 + 1))).status_code == 413
    assert (await http.post("/callbacks/sms", content=chunks())).status_code == 413
    with intercepting(node.tidings, lost):
        answer = await http.post("/callbacks/sms", json=stop, headers={"authorization": "vendor"})
    assert answer.status_code == 503
    assert await blocked(node) == {}


@pytest.mark.only("sqlite")
async def test_a_gateway_signs_its_receipts_with_the_standard_library(start):
    secret = "whsec_" + "A" * 32
    async with HttpServer(Response()) as server:
        gateway = {"type": "webhook", "channel": "sms", "url": server.url, "secret": secret}
        node = await (await start(providers={"gateway": gateway})).seed()
        delivery = await sent(node, "sms")
    body = json.dumps({"receipts": [{"id": delivery.id, "status": "delivered"}]})
    at = to_datetime(node.clock.now())
    headers = {"webhook-id": "r-1", "webhook-timestamp": str(int(at.timestamp()))}
    headers["webhook-signature"] = Webhook(secret).sign("r-1", at, body)
    assert (await (await node.http()).post("/callbacks/gateway", content=body, headers=headers)).is_success
    assert (await now(node, delivery)).status == "delivered"


async def test_postmark_is_believed_only_with_its_password_and_needs_no_metadata(start, tmp_path):
    async with HttpServer(postmark.VENDOR.success) as server:
        node = await (await start(providers={"mail": postmark.VENDOR.settings(server, tmp_path)})).seed()
        delivery = await sent(node)
    http, bounce = (
        await node.http(),
        postmark.event("Bounce", Type="HardBounce", Metadata={}, Email=ADA_EMAIL),
    )
    assert (await http.post("/callbacks/mail", json=bounce, auth=("x", "a guess"))).status_code == 401
    assert await blocked(node) == {}
    assert (await http.post("/callbacks/mail", json=bounce, auth=("x", postmark.PASSWORD))).is_success
    assert await node.outcome(delivery.notification_id) == ("failed", "bounced")


async def test_an_sns_confirmation_that_names_another_host_fetches_nothing(start, tmp_path):
    async with HttpServer(Response()) as server, HttpServer(Response()) as elsewhere:
        node = await start(providers={"mail": ses.VENDOR.settings(server, tmp_path)})
        confirmation = dict.fromkeys(("MessageId", "Message", "Token", "Signature"), "AAAA") | {
            "Type": "SubscriptionConfirmation",
            "TopicArn": ses.TOPIC,
            "Timestamp": "2027-01-14T12:00:00Z",
            "SignatureVersion": "1",
            "SigningCertURL": f"{elsewhere.url}/SimpleNotificationService-0123abcd.pem",
            "SubscribeURL": elsewhere.url,
        }
        assert (await (await node.http()).post("/callbacks/mail", json=confirmation)).status_code == 401
        assert server.requests == elsewhere.requests == []
