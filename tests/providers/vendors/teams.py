from support.http_server import Response
from support.vendor import Row, Vendor, a_message

from tidings.model.message import FailureScope as Scope
from tidings.model.message import Fault

SECRET = "the-secret-part-of-the-url"

VENDOR = Vendor(
    settings=lambda server, folder: {"type": "teams"},
    message=lambda server: a_message(
        "teams", f"{server.url}/invoke?sp=%2Frun&sig={SECRET}", {"text": "Grüße"}
    ),
    success=Response(202, headers={"x-ms-workflow-run-id": "run-1"}),
    provider_id="run-1",
    bad_credentials=Response(401, json={"error": {"code": "AuthorizationFailed"}}),
    bad_credentials_fault=Fault.BAD_ADDRESS,
    dead_address=Response(404, json={"error": {"code": "WorkflowNotFound"}}),
    secrets=(SECRET,),
)

REPLIES = [
    Row(Response(200, "1")),
    Row(Response(202)),
    Row(Response(200, "Teams endpoint returned HTTP error 429"), Fault.THROTTLED, Scope.DESTINATION),
    Row(Response(429, headers={"retry-after": 7}), Fault.THROTTLED, Scope.DESTINATION, 7000),
    Row(VENDOR.dead_address, Fault.DEAD_ADDRESS, Scope.RECIPIENT),
    Row(VENDOR.bad_credentials, Fault.BAD_ADDRESS, Scope.DESTINATION),
]
