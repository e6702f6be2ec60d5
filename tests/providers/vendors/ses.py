from support.emails import an_email, from_a_template
from support.http_server import Response
from support.vendor import Row, Vendor

from tidings.model.message import FailureScope as Scope
from tidings.model.message import Fault

TOPIC = "arn:aws:sns:eu-west-1:123456789012:mail"


def error(status, kind, message="Amazon's words"):
    header = f"{kind}:http://internal.amazon.com/coral/"
    return Response(status, json={"message": message}, headers={"x-amzn-ErrorType": header})


VENDOR = Vendor(
    settings=lambda server, folder: {
        "type": "ses",
        "region": "eu-west-1",
        "access_key_id": "AKIDEXAMPLE",
        "secret_access_key": "the-secret-key",
        "session_token": "the-session-token",
        "from": "Shop <hello@shop.example.com>",
        "topic_arns": [TOPIC],
        "base_url": server.url,
        "sns_base_url": server.url,
    },
    message=lambda server: an_email(),
    success=Response(json={"MessageId": "m-1"}),
    provider_id="m-1",
    throttled=error(429, "TooManyRequestsException", "Maximum sending rate exceeded."),
    retry_after_ms=0,
    bad_credentials=error(403, "UnrecognizedClientException"),
    dead_address=error(400, "BadRequestException", "Illegal address"),
    dead_address_fault=Fault.BAD_ADDRESS,
    secrets=("the-secret-key", "the-session-token"),
)

NOT_VERIFIED = (
    "Email address is not verified. The following identities failed the check in region EU-WEST-1: "
)
UNVERIFIED_SENDER = error(400, "MessageRejected", NOT_VERIFIED + "example.com")

REPLIES = [
    Row(UNVERIFIED_SENDER, Fault.SETUP, Scope.ACCOUNT),
    Row(UNVERIFIED_SENDER, Fault.REJECTED, Scope.SENDER, message=from_a_template),
    Row(VENDOR.bad_credentials, Fault.SETUP, Scope.ACCOUNT),
    Row(VENDOR.dead_address, Fault.BAD_ADDRESS, Scope.RECIPIENT),
    Row(error(400, "MessageRejected", NOT_VERIFIED + "ada@example.com"), Fault.SETUP, Scope.DESTINATION),
    Row(error(400, "MailFromDomainNotVerifiedException"), Fault.SETUP, Scope.ACCOUNT),
    Row(error(400, "SendingPausedException"), Fault.SETUP, Scope.ACCOUNT),
    Row(error(400, "AccountSuspendedException"), Fault.SETUP, Scope.ACCOUNT),
    Row(error(400, "MessageRejected", "Sending paused for this account."), Fault.SETUP, Scope.ACCOUNT),
    Row(
        error(404, "NotFoundException", "Configuration set <events> does not exist."),
        Fault.SETUP,
        Scope.ACCOUNT,
    ),
    Row(error(429, "TooManyRequestsException", "Daily message quota exceeded."), Fault.SETUP, Scope.ACCOUNT),
    Row(error(400, "ThrottlingException", "Daily message quota exceeded"), Fault.SETUP, Scope.ACCOUNT),
    Row(VENDOR.throttled, Fault.THROTTLED, Scope.ACCOUNT),
    Row(error(400, "ThrottlingException", "Maximum sending rate exceeded"), Fault.THROTTLED, Scope.ACCOUNT),
    Row(error(400, "MessageRejected", "Email contains a virus"), Fault.REJECTED, Scope.MESSAGE),
    Row(VENDOR.dead_address, Fault.REJECTED, Scope.UNCLEAR, message=from_a_template),
    Row(error(400, "MessageRejected"), Fault.REJECTED, Scope.UNCLEAR),
    Row(error(400, "BadRequestException"), Fault.REJECTED, Scope.UNCLEAR),
    Row(Response(200, "<html>"), Fault.UNKNOWN, Scope.UNCLEAR),
]
