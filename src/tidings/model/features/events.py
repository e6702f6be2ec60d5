"""Events in, as CloudEvents, and status events out."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

EventType = Literal[
    "delivery.sent",
    "delivery.delivered",
    "delivery.failed",
    "user.opted_out",
    "campaign.finished",
    "campaign.paused",
]

STATUS_EVENTS = "status.events"
"""The channel, category and template of status events. Names that callers can give have no dot."""

_Filled = Annotated[str, Meta(min_length=1)]


class CloudEvent(Struct, omit_defaults=True):
    """CloudEvents 1.0. Other attributes, such as extensions, are ignored."""

    specversion: Literal["1.0"]
    id: _Filled
    source: _Filled
    type: _Filled
    subject: str | int | None = None
    """The user's id."""
    datacontenttype: str | None = None
    data: Any = None
    """A JSON object: the templates' data."""
    data_base64: bytes | None = None


class EventNotification(Struct):
    template: str
    notification_id: str
    duplicate: bool


class EventAccepted(Struct):
    notifications: list[EventNotification]
