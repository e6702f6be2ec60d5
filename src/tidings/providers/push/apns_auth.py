"""The signed token with which a provider identifies itself to APNs."""

import jwt
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey

# Apple refuses a token after 60 minutes, and a new one within 20 of the last.
_RENEW_AFTER_MS = 40 * 60_000
_SHORTEST_USE_MS = 20 * 60_000


class ProviderToken:
    """Keeps the current token, and renews it as often as Apple allows."""

    def __init__(self, key: EllipticCurvePrivateKey, key_id: str, team_id: str) -> None:
        self._key = key
        self._key_id = key_id
        self._team_id = team_id
        self._issued_at = 0
        self._header = ""

    def header(self, now: int) -> str:
        if now - self._issued_at >= _RENEW_AFTER_MS:
            self._issue(now)
        return self._header

    def replace(self, refused: str, now: int) -> bool:
        """Renews a token that APNs called expired, if it is old enough.

        Returns whether there is a newer token to try than the one in `refused`.
        """
        if refused == self._header and now - self._issued_at >= _SHORTEST_USE_MS:
            self._issue(now)
        return refused != self._header

    def _issue(self, now: int) -> None:
        claims = {"iss": self._team_id, "iat": now // 1000}
        token = jwt.encode(claims, self._key, "ES256", {"kid": self._key_id})
        self._header = f"authorization: bearer {token}"
        self._issued_at = now
