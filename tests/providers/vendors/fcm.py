from support.fcm import ACCEPTED, fcm_error, fcm_settings
from support.http_server import Response
from support.vendor import Row, Vendor, a_message

from tidings.model.message import FailureScope as Scope
from tidings.model.message import Fault

VENDOR = Vendor(
    settings=fcm_settings,
    message=lambda server: a_message("push", "device-token", {"title": "Hi", "body": "Shipped"}),
    success=ACCEPTED,
    provider_id="projects/shop/messages/1",
    throttled=fcm_error(429, "QUOTA_EXCEEDED"),
    retry_after_ms=60_000,
    outage=fcm_error(503, "UNAVAILABLE"),
    bad_credentials=Response(401, json={"error": {"code": 401, "status": "UNAUTHENTICATED"}}),
    dead_address=fcm_error(404, "UNREGISTERED", "Requested entity was not found."),
    secrets=("ya29.granted",),
    http2=True,
)
PROJECT_QUOTA = "Quota exceeded for quota metric 'Send requests' and limit 'Send requests per minute'"


def google_error(status, name, message="", details=()):
    return Response(status, json={"error": {"status": name, "message": message, "details": details}})


def quota_failure(subject):
    detail = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"subject": subject}]}
    return google_error(429, "RESOURCE_EXHAUSTED", "Quota exceeded.", [detail])


REPLIES = [
    Row(Response(200)),
    Row(google_error(400, "INVALID_ARGUMENT", "Invalid project id."), Fault.REJECTED, Scope.UNCLEAR),
    Row(fcm_error(404, "UNREGISTERED"), Fault.DEAD_ADDRESS, Scope.RECIPIENT),
    Row(fcm_error(400, "INVALID_ARGUMENT", "Android message is too big"), Fault.REJECTED, Scope.MESSAGE),
    Row(fcm_error(400, "INVALID_ARGUMENT", "Invalid", "message.token"), Fault.BAD_ADDRESS, Scope.RECIPIENT),
    Row(
        google_error(400, "INVALID_ARGUMENT", "Invalid JSON payload received."), Fault.REJECTED, Scope.MESSAGE
    ),
    Row(google_error(400, "FAILED_PRECONDITION"), Fault.REJECTED, Scope.UNCLEAR),
    Row(Response(404, "<html>Not Found</html>"), Fault.SETUP, Scope.UNCLEAR),
    Row(fcm_error(403, "SENDER_ID_MISMATCH"), Fault.SETUP, Scope.DESTINATION),
    Row(fcm_error(401, "THIRD_PARTY_AUTH_ERROR"), Fault.SETUP, Scope.DESTINATION),
    Row(fcm_error(401, "APNS_AUTH_ERROR"), Fault.SETUP, Scope.DESTINATION),
    Row(google_error(401, "UNAUTHENTICATED"), Fault.SETUP, Scope.ACCOUNT),
    Row(google_error(403, "PERMISSION_DENIED"), Fault.SETUP, Scope.ACCOUNT),
    Row(fcm_error(429, "QUOTA_EXCEEDED"), Fault.THROTTLED, Scope.UNCLEAR, 60_000),
    Row(
        fcm_error(429, "QUOTA_EXCEEDED", "Device message rate exceeded"),
        Fault.THROTTLED,
        Scope.RECIPIENT,
        60_000,
    ),
    Row(quota_failure("device:abc"), Fault.THROTTLED, Scope.RECIPIENT, 60_000),
    Row(quota_failure("project:shop"), Fault.THROTTLED, Scope.ACCOUNT, 60_000),
    Row(google_error(429, "RESOURCE_EXHAUSTED", PROJECT_QUOTA), Fault.THROTTLED, Scope.ACCOUNT, 60_000),
    Row(Response(429, headers={"retry-after": "7"}), Fault.THROTTLED, Scope.UNCLEAR, 7000),
    Row(fcm_error(500, "INTERNAL"), Fault.TRANSIENT, Scope.UNCLEAR, 10_000),
]
