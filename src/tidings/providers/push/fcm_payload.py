"""Builds FCM's `Message`. FCM itself passes each platform the part meant for it."""

import re
from functools import cache
from typing import Any

from msgspec import Raw

from tidings.model.category import Priority
from tidings.model.codec import to_json, to_text
from tidings.model.message import Message
from tidings.model.template import Content
from tidings.providers.push.apple_payload import apple_headers, aps_without_alert
from tidings.providers.push.payload import (
    check_data_keys,
    check_override,
    check_text_fits,
    is_only_text,
    merged,
    present,
    seconds_left,
    short_key,
)

_RESERVED_KEY = re.compile(r"from|message_type|collapse_key|gcm|gcm\.notification\..*|google\..*")
_ANDROID_NAMES = {"sound": "sound", "badge": "notification_count"}
_LARGEST_PAYLOAD = 4096
_OVERRIDABLE = ("notification", "data", "android", "apns", "webpush", "fcm_options")


def fcm_message(message: Message, now: int) -> dict[str, Any]:
    if is_only_text(message):
        return {"token": message.to, "notification": message.content, **_text_options(message.priority)}
    return _full_message(message, now)


@cache
def _text_options(priority: Priority) -> dict[str, Raw]:
    full = _full_message(Message("", "", None, "push", "", {"body": "."}, priority=priority), 0)
    return {name: Raw(to_json(part)) for name, part in full.items() if name not in ("token", "notification")}


def _full_message(message: Message, now: int) -> dict[str, Any]:
    content = message.content
    urgent = message.priority.urgent
    android: dict[str, Any] = {"priority": "high" if urgent else "normal"}
    apns: dict[str, Any] = {}
    web = {"Urgency": "high"} if urgent else {}
    result: dict[str, Any] = {"token": message.to, "android": android}

    if notification := present(content, ("title", "body", "image")):
        result["notification"] = notification
    if data := content.get("data"):
        result["data"] = {key: value if type(value) is str else to_text(value) for key, value in data.items()}
    if url := content.get("url"):
        result.setdefault("data", {})["url"] = url
        if url.startswith("https://"):  # FCM refuses any other link.
            result["webpush"] = {"fcm_options": {"link": url}}
    if message.expires_at is not None:
        web["TTL"] = str(seconds_left(message, now))
        android["ttl"] = f"{web['TTL']}s"
    if key := content.get("collapse_key"):
        android["collapse_key"] = key
        web["Topic"] = short_key(key)
        if notification:  # The key replaces a push that still waits at FCM; the tag replaces one on show.
            android["notification"] = {"tag": key}
    if aps := aps_without_alert(content):
        apns["payload"] = {"aps": aps}
        # On Android these would turn a data message into an empty notification.
        if notification and (extras := present(aps, ("sound", "badge"))):
            shown = android.setdefault("notification", {})
            shown.update((_ANDROID_NAMES[name], value) for name, value in extras.items())
    if headers := apple_headers(message):
        apns["headers"] = headers
    if apns:
        result["apns"] = apns
    if web:
        result.setdefault("webpush", {})["headers"] = web
    # The target is set again so that no override can send one user's message to another.
    return merged(result, override) | {"token": message.to} if (override := content.get("fcm")) else result


def check_fcm_content(content: Content) -> None:
    check_override(content, "fcm", _OVERRIDABLE)
    check_text_fits(content, _LARGEST_PAYLOAD, "FCM")
    check_data_keys(content, ("url",), "FCM")
    for key in content.get("data") or ():
        if _RESERVED_KEY.fullmatch(key):
            raise ValueError(f"FCM reserves the data key {key!r}. Rename it.")
