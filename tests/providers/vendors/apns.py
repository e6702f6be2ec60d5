from cryptography.hazmat.primitives.asymmetric import ec
from support.fcm import pem
from support.http_server import Response
from support.vendor import Row, Vendor, a_message

from tidings.model.message import FailureScope as Scope
from tidings.model.message import Fault
from tidings.model.user import Device

KEY = ec.generate_private_key(ec.SECP256R1())
DEVICE_TOKEN = "0a1b" * 16


def settings(server, folder):
    (folder / "apns.p8").write_text(pem(KEY))
    return {
        "type": "apns",
        "key_file": str(folder / "apns.p8"),
        "key_id": "ABC123DEFG",
        "team_id": "DEF123GHIJ",
        "topic": "com.example.shop",
        "base_url": server.url,
    }


def refusal(status, reason, **more):
    return Response(status, json={"reason": reason, **more})


VENDOR = Vendor(
    settings=settings,
    message=lambda server: a_message("push", DEVICE_TOKEN, {"title": "Hi", "body": "Shipped"}),
    success=Response(headers={"apns-id": "123e4567-e89b-12d3-a456-426614174000"}),
    provider_id="123e4567-e89b-12d3-a456-426614174000",
    throttled=refusal(429, "TooManyRequests"),
    retry_after_ms=0,
    outage=refusal(503, "ServiceUnavailable"),
    bad_credentials=refusal(403, "InvalidProviderToken"),
    dead_address=refusal(410, "Unregistered", timestamp=1_800_000_000_000),
    http2=True,
)


def to_the_sandbox(server):
    return a_message("push", DEVICE_TOKEN, {"body": "Hi"}, device=Device("apns", DEVICE_TOKEN, "sandbox"))


def as_a_call(server):
    return a_message("push", DEVICE_TOKEN, {"body": "Hi", "apns": {"headers": {"APNs-Push-Type": "voip"}}})


REPLIES = [
    Row(Response(200)),
    Row(refusal(410, "ExpiredToken"), Fault.DEAD_ADDRESS, Scope.RECIPIENT),
    Row(Response(410, "<html>Gone</html>"), Fault.REJECTED, Scope.UNCLEAR),
    Row(Response(404), Fault.SETUP, Scope.UNCLEAR),
    Row(refusal(400, "BadDeviceToken"), Fault.BAD_ADDRESS, Scope.RECIPIENT),
    Row(refusal(400, "DeviceTokenNotForTopic"), Fault.BAD_ADDRESS, Scope.DESTINATION),
    Row(refusal(400, "BadPriority"), Fault.REJECTED, Scope.MESSAGE),
    Row(refusal(413, "PayloadTooLarge"), Fault.REJECTED, Scope.MESSAGE),
    Row(refusal(400, "ANewReason"), Fault.REJECTED, Scope.UNCLEAR),
    Row(refusal(400, "TopicDisallowed"), Fault.SETUP, Scope.ACCOUNT),
    Row(refusal(400, "TopicDisallowed"), Fault.REJECTED, Scope.MESSAGE, message=as_a_call),
    Row(refusal(400, "BadTopic"), Fault.REJECTED, Scope.MESSAGE, message=as_a_call),
    Row(refusal(403, "InvalidProviderToken"), Fault.SETUP, Scope.ACCOUNT, message=as_a_call),
    Row(refusal(403, "InvalidProviderToken"), Fault.SETUP, Scope.ACCOUNT),
    Row(refusal(429, "TooManyRequests"), Fault.THROTTLED, Scope.RECIPIENT),
    Row(refusal(429, "TooManyProviderTokenUpdates"), Fault.THROTTLED, Scope.ACCOUNT),
    Row(refusal(400, "IdleTimeout"), Fault.TRANSIENT, Scope.SERVICE),
    Row(refusal(503, "Shutdown"), Fault.TRANSIENT, Scope.SERVICE),
    Row(refusal(500, "InternalServerError"), Fault.TRANSIENT, Scope.UNCLEAR),
    Row(refusal(403, "BadEnvironmentKeyIdInToken"), Fault.SETUP, Scope.ACCOUNT),
    Row(refusal(403, "BadEnvironmentKeyIdInToken"), Fault.SETUP, Scope.DESTINATION, message=to_the_sandbox),
    Row(refusal(410, "Unregistered"), Fault.DEAD_ADDRESS, Scope.RECIPIENT, message=to_the_sandbox),
]
