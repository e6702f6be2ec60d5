"""A subscriber to status events, for a node's config."""

from base64 import b64encode
from typing import get_args

from tidings.model.features.events import EventType

SECRET = "whsec_" + b64encode(b"0123456789abcdef01234567").decode()


def subscriber(server, *events):
    return {"url": server.url, "secret": SECRET, "events": list(events or get_args(EventType))}
