from support.http_server import DROP, Response
from support.vendor import Row, Vendor, a_message

from tidings.model.message import FailureScope as Scope
from tidings.model.message import Fault

SECRET = "whsec_" + "c2VjcmV0" * 4

VENDOR = Vendor(
    settings=lambda server, folder: {
        "type": "webhook",
        "channel": "sms",
        "url": f"{server.url}/send?key=a-key-in-the-query",
        "secret": SECRET,
    },
    message=lambda server: a_message("sms", "+12025550143", {"text": "Grüße"}),
    success=Response(204),
    bad_credentials=Response(401),
    dead_address=Response(410, json={"code": "dead_address"}),
    secrets=(SECRET, "a-key-in-the-query"),
)


def alert(server):
    return a_message("sms", "+12025550143", {"text": "Your balance is too low"})


def refusals(scope, table):
    bodies = [line.strip() for line in table.strip().splitlines()]
    return [Row(Response(status, body), Fault.REJECTED, scope) for body in bodies for status in (400, 422)]


UNEXPLAINED = """
    Authentication failed
    Rate limit exceeded
    Service unavailable, try again later
    IP not whitelisted
    Sender ID not registered
    Guthaben aufgebraucht
    The from number is not owned by you
    The 'From' number is not a valid phone number
    Invalid characters in sender
    Invalid content type
    Invalid number of parameters
    Message queue too long
    Unknown user
    {"to": "+12025550143", "error": "Guthaben aufgebraucht"}
    {"error": "Invalid", "recipient": "+12025550143"}
    {"message": "Empty route table"}
    {"error": {"scope": "galaxy"}}
"""
BAD_CONTENT = """
    Message exceeds 1600 characters
    {"code": "MESSAGE_TOO_LONG"}
    Prohibited content
    {"error": {"scope": "message", "detail": "Your account may not send links"}}
"""
BAD_RECIPIENT = """
    Invalid phone number
    The 'To' number +12025550143 is not a valid phone number.
    {"code": "invalidRecipient"}
    Number is a landline
    {"error": {"scope": "recipient"}}
"""

REPLIES = [
    Row(Response(200, "<html>")),
    Row(Response(302), Fault.SETUP, Scope.ACCOUNT),
    *refusals(Scope.UNCLEAR, UNEXPLAINED),
    *refusals(Scope.MESSAGE, BAD_CONTENT),
    *refusals(Scope.RECIPIENT, BAD_RECIPIENT),
    Row(Response(400), Fault.REJECTED, Scope.UNCLEAR),
    Row(Response(400, json={"error": {"scope": "account"}}), Fault.SETUP, Scope.ACCOUNT),
    Row(Response(503, json={"error": {"scope": "message"}}), Fault.TRANSIENT, Scope.UNCLEAR),
    Row(
        Response(400, "Too many characters in 'Your balance is too low'"),
        Fault.REJECTED,
        Scope.MESSAGE,
        message=alert,
    ),
    Row(Response(422, json={"error": "The text is too long."}), Fault.REJECTED, Scope.MESSAGE),
    Row(Response(400, "Cannot send 'Your balance is too low'"), Fault.REJECTED, Scope.UNCLEAR, message=alert),
    Row(Response(400, "Insufficient credit"), Fault.SETUP, Scope.ACCOUNT),
    Row(Response(422, json={"code": "ACCOUNT_SUSPENDED"}), Fault.SETUP, Scope.ACCOUNT),
    Row(Response(403, json={"code": "notEnoughBalance"}), Fault.SETUP, Scope.ACCOUNT),
    Row(Response(429, "Daily sending quota exceeded"), Fault.SETUP, Scope.ACCOUNT),
    Row(Response(429, "Daily limit reached for this number"), Fault.THROTTLED, Scope.UNCLEAR),
    Row(Response(429, "Daily limit reached for 12025550143"), Fault.THROTTLED, Scope.UNCLEAR),
    Row(Response(429, "Daily quota of this phone is spent"), Fault.THROTTLED, Scope.UNCLEAR),
    Row(Response(403, "No credit for this country"), Fault.SETUP, Scope.UNCLEAR),
    Row(Response(400, "The recipient's account is closed"), Fault.REJECTED, Scope.UNCLEAR),
    Row(Response(400, "There is a problem with billing"), Fault.REJECTED, Scope.UNCLEAR),
    Row(Response(401), Fault.SETUP, Scope.ACCOUNT),
    Row(Response(402), Fault.SETUP, Scope.ACCOUNT),
    Row(Response(403), Fault.SETUP, Scope.UNCLEAR),
    Row(Response(404), Fault.SETUP, Scope.UNCLEAR),
    Row(Response(408), Fault.TRANSIENT, Scope.UNCLEAR),
    Row(Response(410), Fault.REJECTED, Scope.UNCLEAR),
    Row(Response(410, json={"code": "dead_address"}), Fault.DEAD_ADDRESS, Scope.RECIPIENT),
    Row(Response(413), Fault.REJECTED, Scope.MESSAGE),
    Row(Response(429, headers={"retry-after": 3600}), Fault.THROTTLED, Scope.UNCLEAR, 3_600_000),
    Row(Response(500), Fault.TRANSIENT, Scope.UNCLEAR),
    Row(DROP, Fault.UNKNOWN, Scope.UNCLEAR),
]
