import json
from datetime import UTC, datetime, timedelta

import pytest
import standardwebhooks
from providers.vendors.webhook import SECRET, VENDOR
from support.http_server import Response
from support.vendor import NOW

from tidings.model.clock import to_instant
from tidings.model.errors import ConfigError, InvalidError
from tidings.model.message import Callback, Receipt, ReceiptKind, Sent
from tidings.providers.base import ForgedCallbackError

DELIVERED = {"id": "d-1", "status": "delivered"}
OTHER_SECRET = "whsec_" + "b3RoZXIh" * 4


@pytest.fixture
async def running(tmp_path):
    async with VENDOR.running(tmp_path) as pair:
        yield pair


def signed(*receipts, secrets=(SECRET,), at=NOW):
    body = json.dumps({"receipts": receipts})
    headers = {
        "webhook-id": "r-1",
        "webhook-timestamp": str(int(at.timestamp())),
        "webhook-signature": " ".join(standardwebhooks.Webhook(s).sign("r-1", at, body) for s in secrets),
    }
    return Callback("https://notify.example.com/callbacks/vendor", headers, body.encode())


async def test_the_standards_own_library_accepts_the_request(running):
    webhook, server = running
    webhook.context.clock.set(datetime.now(UTC))  # The library reads the real clock.
    await webhook.send(VENDOR.message(server))

    [request] = server.requests
    assert standardwebhooks.Webhook(SECRET).verify(request.body, request.headers) == {
        "id": "d-1",
        "notification_id": "n-1",
        "user_id": "42",
        "channel": "sms",
        "to": "+12025550143",
        "content": {"text": "Grüße"},
    }


async def test_a_second_attempt_keeps_its_id_and_body_and_is_signed_anew(running):
    webhook, server = running
    for _ in range(2):
        await webhook.send(VENDOR.message(server))
        webhook.context.clock.advance(hours=1)

    first, second = server.requests
    assert (second.headers["webhook-id"], second.body) == ("d-1", first.body)
    assert int(second.headers["webhook-timestamp"]) == NOW.timestamp() + 3600


async def test_the_gateways_id_is_kept(running):
    webhook, server = running
    server.answer = Response(202, json={"id": 77})
    assert await webhook.send(VENDOR.message(server)) == Sent("77")


async def test_signed_receipts_are_read(running):
    bounce = {"id": "d-2", "status": "bounced", "detail": "no such number", "at": "2027-01-15T11:00:00+01:00"}
    stop = {"address": "+12025550143", "status": "stopped"}
    assert await running[0].read_receipts(signed(DELIVERED, bounce, stop)) == [
        Receipt(ReceiptKind.DELIVERED, "d-1"),
        Receipt(ReceiptKind.BOUNCED, "d-2", detail="no such number", at=to_instant(NOW)),
        Receipt(ReceiptKind.STOPPED, address="+12025550143"),
    ]


async def test_a_stop_is_for_the_gateways_sender_unless_it_names_another(tmp_path):
    stop = {"address": "+12025550143", "status": "stopped"}
    async with VENDOR.running(tmp_path, sender_id="+12025550100") as (webhook, _):
        receipts = await webhook.read_receipts(signed(stop, stop | {"sender_id": "12345"}))
    assert [receipt.sender_id for receipt in receipts] == [webhook.sender_id, "12345"]


async def test_one_good_signature_among_several_is_enough(running):
    receipts = await running[0].read_receipts(signed(DELIVERED, secrets=(OTHER_SECRET, SECRET)))
    assert receipts == [Receipt(ReceiptKind.DELIVERED, "d-1")]


@pytest.mark.parametrize(
    "callback",
    [
        signed(DELIVERED, secrets=()),
        signed(DELIVERED, secrets=(OTHER_SECRET,)),
        signed(DELIVERED, at=NOW - timedelta(minutes=6)),
        signed(DELIVERED, at=NOW + timedelta(minutes=6)),
        Callback("", signed(DELIVERED).headers, signed().body),
        Callback("", signed(DELIVERED).headers | {"webhook-signature": "v1,é"}, signed(DELIVERED).body),
    ],
    ids=["unsigned", "another secret", "old", "future", "changed body", "not ascii"],
)
async def test_a_receipt_that_is_not_provably_the_gateways_is_refused(running, callback):
    with pytest.raises(ForgedCallbackError):
        await running[0].read_receipts(callback)


@pytest.mark.parametrize(
    ("receipt", "cause"),
    [
        ({"status": "delivered"}, "delivery's id"),
        ({"id": "d-1", "status": "stopped"}, "address"),
        ({"id": "d-1", "status": "read"}, "status"),
    ],
)
async def test_an_incomplete_receipt_names_what_it_lacks(running, receipt, cause):
    with pytest.raises(InvalidError, match=cause):
        await running[0].read_receipts(signed(receipt))


@pytest.mark.parametrize(
    ("setting", "value"), [("secret", "whsec_short"), ("url", "example.com/send"), ("channel", "a:b")]
)
async def test_a_bad_setting_is_named(tmp_path, setting, value):
    with pytest.raises(ConfigError, match=f"providers.vendor.{setting}"):
        async with VENDOR.running(tmp_path, **{setting: value}):
            pass
