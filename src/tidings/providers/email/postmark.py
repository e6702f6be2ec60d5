"""Email through Postmark. It signs no webhooks, so they carry a password."""

import hmac
import re
from base64 import b64decode
from collections.abc import Iterable
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from tidings.model.codec import from_json, to_json
from tidings.model.message import Callback, Failure, FailureScope, Fault, Outcome, Receipt, Sent
from tidings.providers.base import ForgedCallbackError, Surroundings
from tidings.providers.email import reports
from tidings.providers.email.api import EmailApi, EmailApiSettings, Key, unverifiable
from tidings.providers.email.letter import Letter
from tidings.providers.email.mime import unencoded_mailbox
from tidings.providers.email.reports import DELIVERY_TAG, Kinds
from tidings.providers.http import JSON, Reply

_INVALID_REQUEST = 300
_INACTIVE_RECIPIENT = 406
_UNKNOWN_SENDER = (400, 401)
_UNUSABLE_STREAM = (1235, 1236)
_FAULTS = {
    100: Fault.TRANSIENT,
    429: Fault.THROTTLED,
    **dict.fromkeys((10, 405, 412, 413, 1480), Fault.SETUP),
}
_BLAMED_FIELD = re.compile(r"(?:Invalid|Error parsing) '(To|From)'")

# Postmark files automatic replies and delays under bounces too; those not named here change nothing.
_BOUNCES = {
    **dict.fromkeys(("HardBounce", "BadEmailAddress"), reports.BOUNCED),
    **dict.fromkeys(
        (
            "SoftBounce",
            "Blocked",
            "DMARCPolicy",
            "SpamNotification",
            "VirusNotification",
            "ManuallyDeactivated",
            "SMTPApiError",
        ),
        reports.FAILED,
    ),
    "SpamComplaint": reports.COMPLAINED,
    "Unsubscribe": reports.UNSUBSCRIBED,
}


class PostmarkSettings(EmailApiSettings, kw_only=True):
    stream: Key = "outbound"
    marketing_stream: Key = "broadcast"
    webhook_password: Annotated[str, Meta(min_length=16)] | None = None


class _Answer(Struct, rename="pascal"):
    error_code: int = 0
    message: str = ""
    message_id: str | None = field(name="MessageID", default=None)


class _Event(Struct, rename="pascal"):
    record_type: str
    type: str | None = None
    message_id: str | None = field(name="MessageID", default=None)
    metadata: dict[str, Any] | None = None
    email: str | None = None
    recipient: str | None = None
    details: str | None = None
    suppress_sending: bool = False
    suppression_reason: str | None = None
    delivered_at: str | None = None
    bounced_at: str | None = None
    changed_at: str | None = None

    def kinds(self) -> Kinds:
        match self.record_type:
            case "Delivery":
                return reports.DELIVERED
            case "Bounce":
                return _BOUNCES.get(self.type or "", ())
            case "SpamComplaint":
                return reports.COMPLAINED
            # Its other reasons, a bounce and a complaint, have events of their own.
            case "SubscriptionChange" if self.suppression_reason == "ManualSuppression":
                return reports.UNSUBSCRIBED if self.suppress_sending else ()
        return ()


class Postmark(EmailApi[PostmarkSettings]):
    Settings = PostmarkSettings
    default_base_url = "https://api.postmarkapp.com"
    reads_headers = False

    def __init__(self, name: str, settings: PostmarkSettings, surroundings: Surroundings) -> None:
        super().__init__(name, settings, surroundings)
        self._headers = (f"x-postmark-server-token: {settings.api_key}", JSON, "accept: application/json")

    def secrets(self) -> Iterable[str]:
        return (self.settings.api_key,)

    def encode(self, letter: Letter) -> bytes:
        headers = letter.own_headers() | {"X-PM-KeepID": "true"}  # Or it replaces the Message-ID.
        request = {
            "From": unencoded_mailbox(letter.sender),
            "To": letter.to,
            "ReplyTo": letter.reply_to and unencoded_mailbox(letter.reply_to),
            "Subject": letter.subject,
            "TextBody": letter.text,
            "HtmlBody": letter.html,
            "Headers": [{"Name": name, "Value": value} for name, value in headers.items()],
            "TrackLinks": "None" if letter.private_links else None,
            "Metadata": {DELIVERY_TAG: letter.id},
            # Postmark's terms keep bulk mail out of transactional streams.
            "MessageStream": self.settings.marketing_stream
            if letter.unsubscribe_url
            else self.settings.stream,
            "Attachments": [
                {"Name": each.filename, "Content": each.content, "ContentType": each.content_type}
                for each in letter.attachments
            ],
        }
        return to_json({name: value for name, value in request.items() if value})

    async def deliver(self, letter: Letter, encoded: bytes) -> Outcome:
        reply = await self.http.post(f"{self.base_url}/email", encoded, self._headers, urgent=letter.urgent)
        answer = reply.json(_Answer) or _Answer()
        if reply.ok and answer.message_id and not answer.error_code:
            return Sent(answer.message_id)
        return self._failure(reply, answer, letter)

    async def verify(self) -> Outcome:
        reply = await self.http.get(f"{self.base_url}/server", self._headers)
        answer = reply.json(_Answer)
        if reply.ok and answer:
            return Sent()
        return reply.failure(_FAULTS.get(answer.error_code) if answer else None)

    def verified_receipts(self, callback: Callback) -> list[Receipt]:
        if self.settings.webhook_password is None:
            raise unverifiable("webhook_password")
        if not hmac.compare_digest(_basic_password(callback), self.settings.webhook_password.encode()):
            raise ForgedCallbackError("The Basic auth password is not the provider's webhook_password.")
        event = from_json(callback.body, _Event)
        return reports.receipts(
            event.kinds(),
            delivery_id=str((event.metadata or {}).get(DELIVERY_TAG) or ""),
            provider_id=event.message_id,
            address=event.email or event.recipient,
            words=(event.type or event.record_type, event.details),
            at=event.delivered_at or event.bounced_at or event.changed_at,
        )

    def _failure(self, reply: Reply, answer: _Answer, letter: Letter) -> Failure:
        code = answer.error_code
        found = _BLAMED_FIELD.match(answer.message) if code == _INVALID_REQUEST else None
        blamed = found[1] if found else None
        # An inactive recipient may only have left one stream, and must still get a login code on another.
        if code == _INACTIVE_RECIPIENT or blamed == "To":
            return reply.failure(Fault.BAD_ADDRESS, scope=FailureScope.RECIPIENT)
        if code in _UNKNOWN_SENDER or blamed == "From":
            return reply.failure(self.sender_fault(letter))
        if code in _UNUSABLE_STREAM:
            return reply.failure(
                Fault.SETUP, scope=FailureScope.RECIPIENT if letter.unsubscribe_url is not None else None
            )
        return reply.failure(Fault.SETUP if reply.status == 404 else _FAULTS.get(code))


def _basic_password(callback: Callback) -> bytes:
    scheme, _, credentials = callback.headers.get("authorization", "").partition(" ")
    try:
        return b64decode(credentials).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""
