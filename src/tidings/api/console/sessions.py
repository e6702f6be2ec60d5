"""Who is signed in. A cookie names a key's id under the database's signature, so any node can check it."""

import secrets
from urllib.parse import urlsplit

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response

from tidings.model.features.keys import Bearer
from tidings.model.units import Duration
from tidings.service import Tidings

ROOT = "/console"


class Pass(Struct, array_like=True):
    subject: str
    expires_at: int
    nonce: str
    """Forms repeat it, which a page on another site cannot."""


class Seal:
    """Issues and checks one kind of pass. Its name is also its cookie's."""

    def __init__(self, name: str, lifetime: str) -> None:
        self._name = name
        self._lifetime_ms = Duration(lifetime).ms

    def issue(self, tidings: Tidings, subject: str, nonce: str | None = None) -> str:
        expires_at = tidings.core.clock.now() + self._lifetime_ms
        return tidings.core.hasher.sign(self._name, Pass(subject, expires_at, nonce or new_nonce()))

    def check(self, tidings: Tidings, token: str) -> Pass | None:
        found = tidings.core.hasher.verified(self._name, token, Pass)
        return found if found and found.expires_at > tidings.core.clock.now() else None

    def read(self, tidings: Tidings, request: Request) -> Pass | None:
        return self.check(tidings, request.cookies.get(self._name, ""))

    def give(
        self, tidings: Tidings, request: Request, response: Response, subject: str, nonce: str | None = None
    ) -> None:
        response.set_cookie(
            self._name,
            self.issue(tidings, subject, nonce),
            max_age=self._lifetime_ms // 1000,
            path=ROOT,
            secure=_is_https(tidings, request),
            httponly=True,
            samesite="lax",
        )

    def take_back(self, response: Response) -> None:
        response.delete_cookie(self._name, path=ROOT)


SESSION = Seal("tidings_session", "12h")
SIGN_IN_FORM = Seal("tidings_form", "12h")
SIGN_IN_LINK = Seal("tidings_link", "10m")
NOTICE = Seal("tidings_notice", "30s")


def new_nonce() -> str:
    return secrets.token_urlsafe(16)


def sign_in_link(tidings: Tidings, base_url: str, bearer: Bearer) -> str:
    """Signs in the first who opens it within ten minutes. It holds no API key."""
    return f"{base_url.rstrip('/')}{ROOT}/enter?token={SIGN_IN_LINK.issue(tidings, bearer.key_id)}"


def _is_https(tidings: Tidings, request: Request) -> bool:
    """TLS ends at a proxy. Believing a false sign of it only makes a cookie stricter."""
    public, headers = urlsplit(tidings.config.public_url or ""), request.headers
    return (
        request.scope["scheme"] == "https"
        or headers.get("x-forwarded-proto", "").startswith("https")
        or headers.get("origin", "").startswith("https:")
        or (public.scheme == "https" and public.netloc == headers.get("host"))
    )
