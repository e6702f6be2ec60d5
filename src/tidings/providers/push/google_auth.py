"""OAuth access tokens for a Google service account."""

import asyncio
from typing import Annotated

import jwt
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from msgspec import Meta, Struct

from tidings.model.clock import Clock
from tidings.model.message import Failure, FailureScope, Fault
from tidings.providers.http import FORM, JSON, Transport, form

_GOOGLE_TOKEN_URI = "https://oauth2.googleapis.com/token"
_SCOPE = "https://www.googleapis.com/auth/firebase.messaging"
_RENEW_EARLY_MS = 300_000


class ServiceAccount(Struct):
    project_id: str
    client_email: str
    private_key: str
    private_key_id: str | None = None
    token_uri: str = _GOOGLE_TOKEN_URI


class _Grant(Struct):
    access_token: Annotated[str, Meta(pattern=r"^[!-~]+\Z")]
    expires_in: int = 3600


class AccessToken:
    """The current access token. All calls that find it stale share one request for a new one."""

    def __init__(self, account: ServiceAccount, http: Transport, clock: Clock) -> None:
        """Raises ValueError or TypeError if the account's key is unusable."""
        key = load_pem_private_key(account.private_key.encode(), None)
        if not isinstance(key, RSAPrivateKey):
            raise ValueError("not an RSA key")
        self._key = key
        self._account = account
        self._http = http
        self._clock = clock
        self._renewal: asyncio.Task[Failure | None] | None = None
        self._expires_at = 0
        self.renew_at = 0
        self.headers: tuple[str, ...] = ()

    async def renew(self) -> Failure | None:
        """Starts to fetch a new token, and waits for it only if the old one no longer works."""
        if self._renewal is None or self._renewal.done():
            self._renewal = asyncio.create_task(self._fetch())
        return None if self._clock.now() < self._expires_at else await asyncio.shield(self._renewal)

    def discard(self, headers: tuple[str, ...]) -> None:
        """Drops the token in `headers`, which was refused. A token that has replaced it since is kept."""
        if headers is self.headers:
            self.renew_at = self._expires_at = 0

    async def _fetch(self) -> Failure | None:
        now = self._clock.now()
        claims = {
            "iss": self._account.client_email,
            "aud": _GOOGLE_TOKEN_URI,
            "scope": _SCOPE,
            "iat": now // 1000,
            "exp": now // 1000 + 3600,
        }
        key_id = {"kid": self._account.private_key_id} if self._account.private_key_id else None
        assertion = jwt.encode(claims, self._key, "RS256", key_id)
        body = form({"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": assertion})
        reply = await self._http.post(self._account.token_uri, body, (FORM,), urgent=True)
        if reply.ok and (grant := reply.json(_Grant)):
            self.headers = (f"authorization: Bearer {grant.access_token}", JSON)
            life = grant.expires_in * 1000
            self.renew_at = now + max(life - _RENEW_EARLY_MS, life // 2)
            self._expires_at = (self.renew_at + now + life) // 2
            return None
        self.renew_at = min(now + 10_000, self._expires_at)
        if reply.ok:  # Not quoted, since it may hold a token.
            detail = "No access token: the answer was not understood."
            return Failure(Fault.TRANSIENT, detail, scope=FailureScope.SERVICE)
        failure = reply.failure()
        # Whatever became of this request, the message itself has not left, and is not to blame.
        fault = {Fault.UNKNOWN: Fault.TRANSIENT, Fault.REJECTED: Fault.SETUP}.get(
            failure.fault, failure.fault
        )
        scope = failure.scope
        if scope is FailureScope.UNCLEAR:  # Nor is its recipient, whom the request did not name.
            scope = FailureScope.SERVICE if fault is Fault.TRANSIENT else FailureScope.ACCOUNT
        return Failure(fault, f"No access token: {failure.detail}", failure.retry_after_ms, scope)
