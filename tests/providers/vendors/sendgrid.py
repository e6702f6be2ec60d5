from base64 import b64encode

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from support.emails import a_callback, an_email, from_a_template
from support.http_server import Response
from support.vendor import NOW, Row, Vendor

from tidings.model.message import FailureScope as Scope
from tidings.model.message import Fault

KEY = ec.generate_private_key(ec.SECP256R1())
PUBLIC_KEY = b64encode(KEY.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))


def error(status, field=None, message="SendGrid's words", **more):
    return Response(status, json={"errors": [{"message": message, "field": field}]}, **more)


def signed(events, *, forged=False):
    key = ec.generate_private_key(ec.SECP256R1()) if forged else KEY
    signature = key.sign(b"1800000000" + a_callback(events).body, ec.ECDSA(SHA256()))
    headers = {
        "x-twilio-email-event-webhook-signature": b64encode(signature).decode(),
        "x-twilio-email-event-webhook-timestamp": "1800000000",
    }
    return a_callback(events, headers)


def event(name, **more):
    about = {"email": "ana@example.com", "sg_message_id": "m-1.recvd-5f.0", "tidings_id": "d-1"}
    return [{"event": name, "timestamp": 1_800_000_000} | about | more]


VENDOR = Vendor(
    settings=lambda server, folder: {
        "type": "sendgrid",
        "api_key": "SG.the-api-key",
        "from": "Shop <hello@shop.example.com>",
        "webhook_public_key": PUBLIC_KEY.decode(),
        "base_url": server.url,
    },
    message=lambda server: an_email(),
    success=Response(202, headers={"X-Message-Id": "m-1"}),
    provider_id="m-1",
    throttled=error(429, headers={"X-RateLimit-Reset": int(NOW.timestamp()) + 7}),
    bad_credentials=error(401),
    dead_address=error(400, "personalizations.0.to.0.email"),
    dead_address_fault=Fault.BAD_ADDRESS,
    secrets=("SG.the-api-key",),
)

UNVERIFIED_SENDER = error(403, "from")

REPLIES = [
    Row(UNVERIFIED_SENDER, Fault.SETUP, Scope.ACCOUNT),
    Row(UNVERIFIED_SENDER, Fault.REJECTED, Scope.SENDER, message=from_a_template),
    Row(VENDOR.bad_credentials, Fault.SETUP, Scope.ACCOUNT),
    Row(VENDOR.dead_address, Fault.BAD_ADDRESS, Scope.RECIPIENT),
    Row(error(401, message="Maximum credits exceeded"), Fault.SETUP, Scope.ACCOUNT),
    Row(error(403, message="access forbidden"), Fault.SETUP, Scope.ACCOUNT),
    Row(error(404), Fault.SETUP, Scope.ACCOUNT),
    Row(VENDOR.throttled, Fault.THROTTLED, Scope.ACCOUNT, wait_ms=7000),
    Row(error(429), Fault.THROTTLED, Scope.ACCOUNT),
    Row(error(413), Fault.REJECTED, Scope.MESSAGE),
    Row(error(400, "attachments.0.filename"), Fault.REJECTED, Scope.MESSAGE),
    Row(error(400), Fault.REJECTED, Scope.UNCLEAR),
    Row(Response(403, "<html>Forbidden</html>"), Fault.SETUP, Scope.UNCLEAR),
    Row(Response(200, "<html>"), Fault.UNKNOWN, Scope.UNCLEAR),
]
