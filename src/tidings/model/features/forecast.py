"""What a campaign would do if it were sent now."""

from datetime import datetime

from msgspec import Struct

from tidings.model.template import Content


class Held(Struct):
    messages: int
    earliest: datetime
    latest: datetime


class SampleRender(Struct):
    user_id: str
    locale: str | None
    content: Content


class BrokenRender(Struct):
    user_id: str
    channel: str
    error: str


class ChannelForecast(Struct, kw_only=True):
    users: int
    """How many users would get it on this channel."""
    messages: int
    """One for each address or device of those users."""
    not_sent: dict[str, int]
    """How many would not be sent, by the reason that the deliveries would end with."""
    held: dict[str, Held]
    """Those of `messages` that would wait first, by reason."""
    segments: int | None
    finishes_at: datetime | None
    """When the channel would finish. None if no rate is set, or nothing is sent."""
    samples: list[SampleRender]
    """Rendered examples, whose links are inert. Empty for a key without `read`."""


class Forecast(Struct, kw_only=True):
    template: str
    category: str
    priority: str
    audience: int
    reached: int
    """Users who would get it on at least one channel."""
    sampled: bool
    """Whether every count is an estimate from `examined` members of the audience."""
    examined: int
    starts_at: datetime
    finishes_at: datetime | None
    channels: dict[str, ChannelForecast]
    template_errors: list[BrokenRender]
    """The first hundred failed renders. `not_sent` counts them all. Empty for a key without `read`."""
    notes: list[str]
