from base64 import b64encode

from standardwebhooks import Webhook
from support.emails import a_callback, an_email, from_a_template
from support.http_server import Response
from support.vendor import NOW, Row, Vendor

from tidings.model.message import FailureScope as Scope
from tidings.model.message import Fault

SECRET = "whsec_" + b64encode(b"s" * 24).decode()


def error(status, name, message="Resend's words"):
    return Response(status, json={"statusCode": status, "name": name, "message": message})


def signed(event, *, forged=False):
    signer = Webhook(b64encode(b"x" * 24).decode() if forged else SECRET)
    signature = signer.sign("msg_1", NOW, a_callback(event).body.decode())
    headers = {"svix-id": "msg_1", "svix-timestamp": str(int(NOW.timestamp())), "svix-signature": signature}
    return a_callback(event, headers)


def event(name, **more):
    about = {"email_id": "m-1", "to": ["ana@example.com"], "tags": {"tidings_id": "d-1"}}
    return {"type": f"email.{name}", "created_at": "2027-01-15T08:00:00.000Z", "data": about | more}


VENDOR = Vendor(
    settings=lambda server, folder: {
        "type": "resend",
        "api_key": "re_the_api_key",
        "from": "Shop <hello@shop.example.com>",
        "webhook_secret": SECRET,
        "base_url": server.url,
    },
    message=lambda server: an_email(),
    success=Response(json={"id": "m-1"}),
    provider_id="m-1",
    bad_credentials=error(400, "validation_error", "API key is invalid"),
    dead_address=error(422, "validation_error", "Invalid `to` field."),
    dead_address_fault=Fault.BAD_ADDRESS,
    secrets=("re_the_api_key",),
)

UNVERIFIED_SENDER = error(403, "validation_error", "The example.com domain is not verified.")

REPLIES = [
    Row(UNVERIFIED_SENDER, Fault.SETUP, Scope.ACCOUNT),
    Row(UNVERIFIED_SENDER, Fault.REJECTED, Scope.SENDER, message=from_a_template),
    Row(VENDOR.bad_credentials, Fault.SETUP, Scope.ACCOUNT),
    Row(VENDOR.dead_address, Fault.BAD_ADDRESS, Scope.RECIPIENT),
    Row(error(429, "daily_quota_exceeded"), Fault.SETUP, Scope.ACCOUNT),
    Row(error(429, "monthly_quota_exceeded"), Fault.SETUP, Scope.ACCOUNT),
    Row(error(403, "suspended_api_key"), Fault.SETUP, Scope.ACCOUNT),
    Row(
        error(403, "validation_error", "You can only send testing emails to your own email address."),
        Fault.SETUP,
        Scope.DESTINATION,
    ),
    Row(error(429, "rate_limit_exceeded"), Fault.THROTTLED, Scope.ACCOUNT),
    Row(error(409, "concurrent_idempotent_requests"), Fault.UNKNOWN, Scope.MESSAGE),
    Row(error(409, "invalid_idempotent_request"), Fault.REJECTED, Scope.MESSAGE),
    Row(error(422, "invalid_attachment"), Fault.REJECTED, Scope.MESSAGE),
    Row(error(451, "security_error"), Fault.REJECTED, Scope.UNCLEAR),
    Row(error(400, "validation_error"), Fault.REJECTED, Scope.UNCLEAR),
    Row(Response(200, "<html>"), Fault.UNKNOWN, Scope.UNCLEAR),
]
