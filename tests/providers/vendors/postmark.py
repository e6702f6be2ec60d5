from base64 import b64encode

from support.emails import a_callback, an_email, from_a_template
from support.http_server import Response
from support.vendor import Row, Vendor

from tidings.model.message import FailureScope as Scope
from tidings.model.message import Fault

PASSWORD = "the-webhook:password"


def error(code, message="Postmark's words", status=422):
    return Response(status, json={"ErrorCode": code, "Message": message})


def signed(event, *, forged=False):
    credentials = b64encode(f"postmark:{'a guess' if forged else PASSWORD}".encode()).decode()
    return a_callback(event, {"authorization": f"Basic {credentials}"})


def event(name, **more):
    about = {"MessageID": "m-1", "Email": "ana@example.com", "Metadata": {"tidings_id": "d-1"}}
    return {"RecordType": name, "BouncedAt": "2027-01-15T03:00:00.0000000-05:00"} | about | more


VENDOR = Vendor(
    settings=lambda server, folder: {
        "type": "postmark",
        "api_key": "the-server-token",
        "from": "Shop <hello@shop.example.com>",
        "webhook_password": PASSWORD,
        "base_url": server.url,
    },
    message=lambda server: an_email(),
    success=Response(json={"MessageID": "m-1", "ErrorCode": 0, "Message": "OK"}),
    provider_id="m-1",
    bad_credentials=error(10),
    dead_address=error(406),
    dead_address_fault=Fault.BAD_ADDRESS,
    secrets=("the-server-token",),
)

UNVERIFIED_SENDER = error(400)

REPLIES = [
    Row(UNVERIFIED_SENDER, Fault.SETUP, Scope.ACCOUNT),
    Row(UNVERIFIED_SENDER, Fault.REJECTED, Scope.SENDER, message=from_a_template),
    Row(VENDOR.bad_credentials, Fault.SETUP, Scope.ACCOUNT),
    Row(VENDOR.dead_address, Fault.BAD_ADDRESS, Scope.RECIPIENT),
    Row(error(300, "Invalid 'To' address: 'x'."), Fault.BAD_ADDRESS, Scope.RECIPIENT),
    Row(error(300, "Provide either email TextBody or HtmlBody or both."), Fault.REJECTED, Scope.MESSAGE),
    Row(error(411), Fault.REJECTED, Scope.MESSAGE),
    Row(error(405), Fault.SETUP, Scope.ACCOUNT),
    Row(error(413), Fault.SETUP, Scope.ACCOUNT),
    Row(error(412), Fault.SETUP, Scope.DESTINATION),
    Row(error(1235), Fault.SETUP, Scope.ACCOUNT),
    Row(
        error(1235),
        Fault.SETUP,
        Scope.DESTINATION,
        message=lambda _: an_email(unsubscribe_url="https://example.com/u"),
    ),
    Row(error(429, status=429), Fault.THROTTLED, Scope.ACCOUNT),
    Row(error(100, status=503), Fault.TRANSIENT, Scope.SERVICE),
    Row(error(9999), Fault.REJECTED, Scope.UNCLEAR),
    Row(Response(403, "<html>Forbidden</html>"), Fault.SETUP, Scope.UNCLEAR),
    Row(Response(200, "<html>"), Fault.UNKNOWN, Scope.UNCLEAR),
]
