"""What the push platforms share in turning content into a payload."""

from base64 import urlsafe_b64encode
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any

from tidings.model.message import Message
from tidings.model.template import Content
from tidings.providers.content_checks import check_length

LONGEST_LIFE_SECONDS = 28 * 86_400
"""The longest time to live. FCM refuses more, and no push service keeps a message much longer."""
_TEXT_FIELDS = {"title", "body"}


def is_only_text(message: Message) -> bool:
    """Tells whether a push has only a title and a body, as most do.

    All else in its request then follows from the priority.
    """
    content = message.content
    return message.expires_at is None and content.keys() <= _TEXT_FIELDS and any(content.values())


def present(content: Content, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := content.get(name)) not in (None, "")}


def merged(base: Mapping[str, Any], override: Mapping[str, Any]) -> dict[str, Any]:
    """Returns `base` with the override applied.

    Objects merge by key and null removes one. Neither argument changes: a campaign shares them.
    """
    result = dict(base)
    for key, value in override.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict) and isinstance(result.get(key), dict):
            result[key] = merged(result[key], value)
        else:
            result[key] = value
    return result


def seconds_left(message: Message, now: int) -> int:
    if message.expires_at is None:
        return LONGEST_LIFE_SECONDS
    return min(max(0, (message.expires_at - now) // 1000), LONGEST_LIFE_SECONDS)


def base64url(raw: bytes) -> str:
    return urlsafe_b64encode(raw).rstrip(b"=").decode()


def short_key(key: str) -> str:
    """Hashes a key to 32 characters that any header takes. Cutting it could merge unrelated messages."""
    return base64url(sha256(key.encode()).digest()[:24])


def check_override(content: Content, platform: str, allowed: Iterable[str]) -> None:
    if unknown := set(content.get(platform) or ()) - set(allowed):
        raise ValueError(f"{platform} cannot set {min(unknown)!r}. It takes: {', '.join(allowed)}.")


def check_request_override(content: Content, platform: str, headers: tuple[str, ...]) -> None:
    """Checks the override of a platform that takes `headers` and a `payload`."""
    check_override(content, platform, ("headers", "payload"))
    override = content.get(platform) or {}
    for part, value in override.items():
        if not isinstance(value, dict):
            raise ValueError(f"{platform}.{part} must be an object.")
    for name, value in override.get("headers", {}).items():
        if name.lower() not in headers:
            raise ValueError(f"{platform}.headers cannot set {name!r}. It takes: {', '.join(headers)}.")
        if type(value) not in (str, int):
            raise ValueError(f"{platform}.headers.{name} must be a string or an integer.")


def check_text_fits(content: Content, most: int, vendor: str) -> None:
    for field in ("title", "body"):
        check_length(content, field, most, vendor)


def check_data_keys(content: Content, fields: Iterable[str], vendor: str) -> None:
    """Refuses a data key named like one of `fields`. They are sent among the data, so it would be lost."""
    for field in fields:
        if content.get(field) and field in (content.get("data") or ()):
            raise ValueError(
                f"{vendor} gets {field} as the data key {field!r}, which data also has. Keep one."
            )


def overridden(
    headers: dict[str, str], payload: dict[str, Any], override: Mapping[str, Any] | None
) -> tuple[tuple[str, ...], dict[str, Any]]:
    """Applies a template's override, and returns the header lines and the payload to send."""
    if override:
        headers = headers | {name.lower(): value for name, value in override.get("headers", {}).items()}
        payload = merged(payload, override.get("payload", {}))
    return tuple([f"{name}: {value}" for name, value in headers.items()]), payload
