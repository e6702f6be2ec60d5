from support.http_server import Response
from support.vendor import Row, Vendor, a_message

from tidings.model.message import FailureScope as Scope
from tidings.model.message import Fault

SECRET = "the-secret-part-of-the-url"

VENDOR = Vendor(
    settings=lambda server, folder: {"type": "discord"},
    message=lambda server: a_message("discord", f"{server.url}/api/webhooks/1/{SECRET}", {"text": "Grüße"}),
    success=Response(json={"id": "99", "content": "Grüße"}),
    provider_id="99",
    throttled=Response(429, json={"message": "Rate limited.", "retry_after": 0.25, "global": False}),
    retry_after_ms=250,
    bad_credentials=Response(401, json={"message": "401: Unauthorized", "code": 0}),
    bad_credentials_fault=Fault.BAD_ADDRESS,
    dead_address=Response(404, json={"message": "Unknown Webhook", "code": 10015}),
    secrets=(SECRET,),
)


def limit(seconds, *, is_global=False, headers=None):
    return Response(429, json={"retry_after": seconds, "global": is_global}, headers=headers)


def to_a_stranger(server):
    """The same server, under a name that the adapter has no reason to trust."""
    url = f"http://stranger.localhost:{server.port}/api/webhooks/1/{SECRET}"
    return a_message("discord", url, {"text": "Hi"})


REPLIES = [
    Row(Response(204)),
    Row(Response(200)),
    Row(Response(json={"id": 99})),
    Row(Response(json={"success": True})),
    Row(Response(404, json={"code": 10015}), Fault.DEAD_ADDRESS, Scope.RECIPIENT),
    Row(Response(400, json={"code": 50035}), Fault.REJECTED, Scope.DESTINATION),
    Row(limit(1.5), Fault.THROTTLED, Scope.DESTINATION, 1500),
    Row(limit(1.5, headers={"x-ratelimit-scope": "shared"}), Fault.THROTTLED, Scope.DESTINATION, 1500),
    Row(limit(0.5, is_global=True), Fault.THROTTLED, Scope.ACCOUNT, 500),
    Row(limit(0.5, headers={"x-ratelimit-scope": "global"}), Fault.THROTTLED, Scope.ACCOUNT, 500),
    Row(limit(3600, is_global=True), Fault.THROTTLED, Scope.DESTINATION, 3_600_000, message=to_a_stranger),
]
