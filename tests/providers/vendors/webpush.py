from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from support.http_server import Response
from support.vendor import Row, Vendor, a_message

from tidings.model.message import FailureScope as Scope
from tidings.model.message import Fault
from tidings.model.user import Device, WebPushKeys
from tidings.providers.push.payload import base64url

VAPID_KEY = ec.generate_private_key(ec.SECP256R1())
BROWSER_KEY = ec.generate_private_key(ec.SECP256R1())
AUTH = bytes(range(240, 256))


def public_text(key):
    return base64url(key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint))


KEYS = WebPushKeys(public_text(BROWSER_KEY), base64url(AUTH))


def a_push(origin, content=None, keys=KEYS, **more):
    endpoint = f"{origin}/push/a-subscriptions-own-secret"
    device = Device("webpush", endpoint, keys=keys)
    return a_message("push", endpoint, content or {"title": "Hi"}, device=device, **more)


VENDOR = Vendor(
    settings=lambda server, folder: {
        "type": "webpush",
        "subject": "mailto:ops@example.com",
        "private_key": base64url(VAPID_KEY.private_numbers().private_value.to_bytes(32)),
    },
    message=lambda server: a_push(server.url),
    success=Response(201),
    bad_credentials=Response(403),
    dead_address=Response(410),
    secrets=("a-subscriptions-own-secret",),
    http2=True,
)

REPLIES = [
    Row(Response(200)),
    Row(Response(202)),
    Row(Response(404), Fault.DEAD_ADDRESS, Scope.RECIPIENT),
    Row(Response(403), Fault.SETUP, Scope.DESTINATION),
    Row(Response(406), Fault.THROTTLED, Scope.DESTINATION),
    Row(Response(406, headers={"retry-after": 900}), Fault.THROTTLED, Scope.DESTINATION, 900_000),
    Row(Response(429, headers={"retry-after": 7}), Fault.THROTTLED, Scope.DESTINATION, 7000),
    Row(Response(413), Fault.REJECTED, Scope.DESTINATION),
    Row(Response(307, headers={"location": "/elsewhere"}), Fault.BAD_ADDRESS, Scope.DESTINATION),
    Row(Response(503), Fault.TRANSIENT, Scope.DESTINATION),
]
