"""Verifies what Amazon SNS posts to us, and confirms subscriptions.

Anyone's topic is validly signed, so the topic must be one of ours. It and every URL in the request are
checked before anything is fetched.
"""

import asyncio
import re
from base64 import b64decode
from typing import Literal

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from msgspec import Struct, field

from tidings.model.codec import from_json
from tidings.model.errors import TidingsError, UnavailableError
from tidings.providers.base import ForgedCallbackError
from tidings.providers.http import Transport

TOPIC_ARN = r"^arn:aws(-[a-z]+)*:sns:[a-z]{2,4}(-[a-z]+)+-[0-9]+:[0-9]{12}:[A-Za-z0-9_-]{1,256}\Z"

_CERTIFICATE_PATH = re.compile(r"/SimpleNotificationService-[A-Za-z0-9]{1,64}\.pem")
_CONFIRMATION_PATH = re.compile(r"/\?Action=ConfirmSubscription&[!-~]+")


class _Envelope(Struct, rename="pascal", kw_only=True):
    type: Literal["Notification", "SubscriptionConfirmation", "UnsubscribeConfirmation"]
    message: str
    message_id: str
    timestamp: str
    topic_arn: str
    signature: str
    signature_version: Literal["1", "2"]
    certificate_url: str = field(name="SigningCertURL")
    subject: str | None = None
    subscribe_url: str = field(name="SubscribeURL", default="")
    token: str = ""

    def signed_text(self) -> bytes:
        notifies = self.type == "Notification"
        fields = {
            "Message": self.message,
            "MessageId": self.message_id,
            "Subject": self.subject if notifies else None,
            "SubscribeURL": None if notifies else self.subscribe_url,
            "Timestamp": self.timestamp,
            "Token": None if notifies else self.token,
            "TopicArn": self.topic_arn,
            "Type": self.type,
        }
        return "".join(f"{name}\n{value}\n" for name, value in fields.items() if value is not None).encode()


class SnsTopics:
    """The topics that one provider trusts, with the keys of Amazon's certificates."""

    def __init__(self, origins: dict[str, str], transport: Transport, base_url: str | None) -> None:
        """`origins` maps each topic's ARN to its regional endpoint. `base_url` is called in its place."""
        self._origins = origins
        self._transport = transport
        self._base_url = base_url
        self._keys: dict[str, rsa.RSAPublicKey] = {}
        """The keys by certificate URL. Only certificates that Amazon served get in, so this stays small."""
        self._fetching = asyncio.Lock()

    async def open(self, body: bytes) -> str | None:
        """Verifies a request and returns its message, or None if it is about the subscription.

        Raises ForgedCallbackError.
        """
        try:
            envelope = from_json(body, _Envelope)
        except TidingsError:
            raise ForgedCallbackError("Not a signed SNS message. Turn raw message delivery off.") from None
        origin = self._origins.get(envelope.topic_arn)
        if origin is None:
            raise ForgedCallbackError("TopicArn is not among the provider's topic_arns.")
        certificate_url = self._checked(envelope.certificate_url, origin, _CERTIFICATE_PATH)
        confirmation_url = None
        if envelope.type == "SubscriptionConfirmation":
            confirmation_url = self._checked(envelope.subscribe_url, origin, _CONFIRMATION_PATH)

        key = self._keys.get(certificate_url) or await self._fetch_key(certificate_url)
        algorithm = hashes.SHA1() if envelope.signature_version == "1" else hashes.SHA256()
        try:
            key.verify(b64decode(envelope.signature), envelope.signed_text(), padding.PKCS1v15(), algorithm)
        except (InvalidSignature, ValueError):
            raise ForgedCallbackError("The signature does not match Amazon's certificate.") from None

        if confirmation_url and not (reply := await self._transport.get(confirmation_url)).ok:
            raise UnavailableError(f"The subscription could not be confirmed: {reply.failure().detail}")
        return envelope.message if envelope.type == "Notification" else None

    def _checked(self, url: str, origin: str, expected_path: re.Pattern[str]) -> str:
        path = url[len(origin) :]
        if not (url.startswith(origin) and expected_path.fullmatch(path)):
            raise ForgedCallbackError(f"The message names a URL that is not one of SNS's at {origin}.")
        return (self._base_url or origin) + path

    async def _fetch_key(self, url: str) -> rsa.RSAPublicKey:
        async with self._fetching:
            if url in self._keys:
                return self._keys[url]
            reply = await self._transport.get(url)
            if reply.status in (403, 404):
                raise ForgedCallbackError("Amazon has no such certificate.")
            try:
                key = x509.load_pem_x509_certificate(reply.body).public_key() if reply.ok else None
            except ValueError:
                key = None
            if not isinstance(key, rsa.RSAPublicKey):
                # SNS tries again after a 5xx, but not after a refusal.
                raise UnavailableError(f"Amazon's certificate could not be read: {reply.failure().detail}")
            self._keys[url] = key
            return key
