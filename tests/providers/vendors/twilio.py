import hmac
from base64 import b64encode
from urllib.parse import urlencode

from support.http_server import Response
from support.vendor import Row, Vendor, a_message

from tidings.model.message import Callback, Fault
from tidings.model.message import FailureScope as Scope

ACCOUNT = "AC" + "0" * 32
TOKEN = "twilio-auth-token"
INBOUND_URL = "https://notify.example.com/callbacks/vendor"
STATUS_URL = f"{INBOUND_URL}?delivery=d-1"


def error(code, status=400):
    return Response(status, json={"code": code, "message": "Twilio's words", "status": status})


def signed(url=STATUS_URL, **fields):
    text = url + "".join(name + fields[name] for name in sorted(fields))
    signature = b64encode(hmac.digest(TOKEN.encode(), text.encode(), "sha1")).decode()
    return Callback(url, {"x-twilio-signature": signature}, urlencode(fields).encode())


VENDOR = Vendor(
    settings=lambda server, folder: {
        "type": "twilio",
        "account_sid": ACCOUNT,
        "auth_token": TOKEN,
        "from": "+12025550100",
        "base_url": server.url,
    },
    message=lambda server: a_message("sms", "+12025550143", {"text": "Grüße & 1+1"}),
    success=Response(201, json={"sid": "SM1", "status": "queued", "error_code": None}),
    provider_id="SM1",
    bad_credentials=error(20003, 401),
    dead_address=error(21614),
    secrets=(TOKEN,),
)

REPLIES = [
    Row(Response(201)),
    Row(Response(201, json={"sid": 1})),
    Row(Response(200, "<html>Sign in to the proxy"), Fault.UNKNOWN, Scope.UNCLEAR),
    Row(error(21211), Fault.DEAD_ADDRESS, Scope.RECIPIENT),
    Row(error(21610), Fault.STOPPED, Scope.RECIPIENT),
    Row(error(30003), Fault.BAD_ADDRESS, Scope.RECIPIENT),
    Row(error(30005), Fault.BAD_ADDRESS, Scope.RECIPIENT),
    Row(error(14107, 429), Fault.THROTTLED, Scope.RECIPIENT),
    Row(error(30006), Fault.BAD_ADDRESS, Scope.DESTINATION),
    Row(error(21612), Fault.BAD_ADDRESS, Scope.DESTINATION),
    Row(error(21408), Fault.SETUP, Scope.DESTINATION),
    Row(error(30034), Fault.SETUP, Scope.DESTINATION),
    Row(error(21617), Fault.REJECTED, Scope.MESSAGE),
    Row(error(21606), Fault.SETUP, Scope.UNCLEAR),
    Row(error(20404, 404), Fault.SETUP, Scope.UNCLEAR),
    Row(error(29999), Fault.REJECTED, Scope.UNCLEAR),
    Row(error(20003, 401), Fault.SETUP, Scope.ACCOUNT),
    Row(error(30002), Fault.SETUP, Scope.ACCOUNT),
    Row(error(63038, 429), Fault.SETUP, Scope.ACCOUNT),
    Row(error(20429, 429), Fault.THROTTLED, Scope.ACCOUNT),
    Row(error(63018), Fault.THROTTLED, Scope.ACCOUNT),
    Row(Response(429, headers={"retry-after": 3600}), Fault.THROTTLED, Scope.UNCLEAR, 3_600_000),
]
