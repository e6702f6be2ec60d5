"""Identifies the sender to a push service, as RFC 8292 specifies."""

from functools import lru_cache
from urllib.parse import urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tidings.providers.push.payload import base64url

# A token serves for one period and is valid for two: well within 24 hours, even if clocks differ.
_PERIOD_SECONDS = 6 * 3600
_ORIGINS_KEPT = 1000


class Vapid:
    """Signs a token for each push service, and reuses it for some hours."""

    def __init__(self, key: EllipticCurvePrivateKey, subject: str) -> None:
        self._key = key
        self._subject = subject
        self._public_key = base64url(
            key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        )
        self._signed = lru_cache(_ORIGINS_KEPT)(self._sign)

    def header(self, endpoint: str, now: int) -> str:
        """Returns the authorization header line. Raises ValueError unless `endpoint` is an https URL."""
        url = urlsplit(endpoint)
        if url.scheme != "https" or not url.hostname:
            raise ValueError("not an https URL")
        host = f"[{url.hostname}]" if ":" in url.hostname else url.hostname
        origin = f"https://{host}" if url.port in (None, 443) else f"https://{host}:{url.port}"
        return self._signed(origin, now // 1000 // _PERIOD_SECONDS)

    def _sign(self, origin: str, period: int) -> str:
        claims = {"aud": origin, "exp": (period + 2) * _PERIOD_SECONDS, "sub": self._subject}
        return f"authorization: vapid t={jwt.encode(claims, self._key, 'ES256')}, k={self._public_key}"
