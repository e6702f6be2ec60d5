import hmac

from support.emails import a_callback, an_email, from_a_template
from support.http_server import Response
from support.vendor import NOW, Row, Vendor

from tidings.model.message import FailureScope as Scope
from tidings.model.message import Fault


def error(status, message):
    return Response(status, json={"message": message})


def signed(event, *, forged=False, age=0):
    timestamp, token = str(int(NOW.timestamp()) - age), "a" * 50
    key = b"a guess" if forged else b"the-signing-key"
    signed = hmac.new(key, (timestamp + token).encode(), "sha256").hexdigest()
    signature = {"timestamp": timestamp, "token": token, "signature": signed}
    return a_callback({"signature": signature, "event-data": event})


def event(name, said=None, **more):
    return {
        "event": name,
        "timestamp": 1_800_000_000.0,
        "recipient": "ana@example.com",
        "message": {"headers": {"message-id": "m-1"}},
        "user-variables": {"tidings_id": "d-1"},
        "delivery-status": {"message": said, "enhanced-code": None},
    } | more


VENDOR = Vendor(
    settings=lambda server, folder: {
        "type": "mailgun",
        "api_key": "the-api-key",
        "from": "Shop <hello@shop.example.com>",
        "webhook_signing_key": "the-signing-key",
        "base_url": server.url,
    },
    message=lambda server: an_email(),
    success=Response(json={"id": "<m-1>", "message": "Queued. Thank you."}),
    provider_id="m-1",
    bad_credentials=Response(401, "Forbidden"),
    dead_address=error(400, "to parameter is not a valid address. please check documentation"),
    dead_address_fault=Fault.BAD_ADDRESS,
    secrets=("the-api-key",),
)

NOT_ALLOWED = "Domain example.com is not allowed to send: "
UNVERIFIED_SENDER = error(400, "from parameter is not a valid address")


def under_a_name_from_data(server):
    return an_email(from_="Ada via Shop <hello@shop.example.com>")


REPLIES = [
    Row(UNVERIFIED_SENDER, Fault.SETUP, Scope.UNCLEAR, message=under_a_name_from_data),
    Row(UNVERIFIED_SENDER, Fault.SETUP, Scope.ACCOUNT),
    Row(UNVERIFIED_SENDER, Fault.REJECTED, Scope.SENDER, message=from_a_template),
    Row(VENDOR.bad_credentials, Fault.SETUP, Scope.ACCOUNT),
    Row(VENDOR.dead_address, Fault.BAD_ADDRESS, Scope.RECIPIENT),
    Row(error(404, "Domain not found"), Fault.SETUP, Scope.ACCOUNT),
    Row(Response(200, "Mailgun Magnificent API"), Fault.SETUP, Scope.ACCOUNT),
    Row(error(402, "Payment required"), Fault.SETUP, Scope.ACCOUNT),
    Row(error(420, NOT_ALLOWED + "recipient limit exceeded"), Fault.SETUP, Scope.ACCOUNT),
    Row(error(429, NOT_ALLOWED + "daily request limit exceeded"), Fault.SETUP, Scope.ACCOUNT),
    Row(error(403, NOT_ALLOWED + "Please activate your Mailgun account."), Fault.SETUP, Scope.ACCOUNT),
    Row(
        error(400, "Your account is on probation and domains are limited to 100 messages / hour."),
        Fault.SETUP,
        Scope.ACCOUNT,
    ),
    Row(
        error(403, NOT_ALLOWED + "Please add the address to authorized recipients."),
        Fault.SETUP,
        Scope.DESTINATION,
    ),
    Row(VENDOR.throttled, Fault.THROTTLED, Scope.ACCOUNT, wait_ms=7000),
    Row(error(413, "Request Entity Too Large"), Fault.REJECTED, Scope.MESSAGE),
    Row(error(400, "Could not parse daily-report.pdf"), Fault.REJECTED, Scope.UNCLEAR),
    Row(error(400, "Cannot deliver to disabled@example.com"), Fault.REJECTED, Scope.UNCLEAR),
    Row(error(403, "Domain mg.example.com is disabled"), Fault.SETUP, Scope.ACCOUNT),
    Row(error(400, "Mailgun's words"), Fault.REJECTED, Scope.UNCLEAR),
    Row(Response(200, "<html>"), Fault.UNKNOWN, Scope.UNCLEAR),
]
