from support.http_server import Response
from support.vendor import Row, Vendor, a_message

from tidings.model.message import FailureScope as Scope
from tidings.model.message import Fault


def error(status, code, message="Amazon's words"):
    inside = f"<Type>Sender</Type><Code>{code}</Code><Message>{message}</Message>"
    return Response(status, f"<ErrorResponse><Error>{inside}</Error></ErrorResponse>")


VENDOR = Vendor(
    settings=lambda server, folder: {
        "type": "sns",
        "region": "eu-west-1",
        "access_key_id": "AKIDEXAMPLE",
        "secret_access_key": "the-secret-key",
        "session_token": "the-session-token",
        "countries": ["US"],
        "base_url": server.url,
    },
    message=lambda server: a_message("sms", "+12025550143", {"text": "Grüße & 1+1"}),
    success=Response(
        body="<PublishResponse><PublishResult><MessageId>m-1</MessageId></PublishResult></PublishResponse>"
    ),
    provider_id="m-1",
    throttled=error(400, "Throttling"),
    retry_after_ms=0,
    outage=error(500, "InternalError"),
    bad_credentials=error(403, "InvalidClientTokenId"),
    dead_address=error(400, "InvalidParameter", "Invalid parameter: PhoneNumber"),
    dead_address_fault=Fault.BAD_ADDRESS,
    secrets=("the-secret-key", "the-session-token"),
)


def invalid(message):
    return error(400, "InvalidParameter", message)


REPLIES = [
    Row(Response(200)),
    Row(Response(200, "<html>"), Fault.UNKNOWN, Scope.UNCLEAR),
    Row(invalid("Invalid parameter: Message too long"), Fault.REJECTED, Scope.MESSAGE),
    Row(invalid("Phone number does not meet the E164 format"), Fault.BAD_ADDRESS, Scope.DESTINATION),
    Row(invalid("Invalid parameter: MessageAttributes"), Fault.REJECTED, Scope.UNCLEAR),
    Row(error(400, "ExpiredToken"), Fault.SETUP, Scope.ACCOUNT),
    Row(error(403, "AuthorizationError"), Fault.SETUP, Scope.ACCOUNT),
    Row(error(400, "Throttling"), Fault.THROTTLED, Scope.ACCOUNT),
    Row(error(500, "InternalError"), Fault.TRANSIENT, Scope.UNCLEAR),
]
