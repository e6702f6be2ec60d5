"""An accepted request, as it is kept. Its deliveries point at it and do not copy its data."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from tidings.model.codec import decoder, to_text
from tidings.model.requests import Audience
from tidings.model.units import Rate
from tidings.model.user import Device


class Options(Struct, omit_defaults=True, frozen=True, gc=False):
    direct: bool = False
    """Sent `to` an address, which need not be the user's."""
    device: Device | None = None
    locale: str | None = None
    has_attachments: bool = False
    wall_time: datetime | None = None
    if_past: Literal["send", "skip", "next_day"] | None = None


NO_OPTIONS = Options()


def options_from(text: str | None) -> Options:
    return decoder(Options).decode(text) if text else NO_OPTIONS


def options_text(options: Options) -> str | None:
    return None if options == NO_OPTIONS else to_text(options)


class Submission(Struct, gc=False):
    id: str
    kind: Literal["notification", "campaign", "digest", "event"]
    team: str
    idempotency_key: str
    fingerprint: int
    key_expires_at: int
    template: str
    version: int
    category: str
    priority: int
    replace_key: str | None
    data: str | None
    """JSON. None once it is erased."""
    options: str | None
    """`Options` as JSON, if there are any."""
    sensitive: int
    """1 until its data is erased."""


class Targeting(Struct, omit_defaults=True):
    """The part of a campaign that never changes."""

    audience: Audience
    channels: list[str]
    routes: list[str]
    """Those that had a provider when it was accepted. Each has a cursor."""
    expires_in: int | None = None
    dedupe: tuple[int, int] | None = None
    """The digest of its content and the length of the window, if its template has one."""
    pinned: bool = False
    """It named its template's version, so no other is applied to it."""


class Campaign(Struct):
    id: str
    status: Literal["running", "paused", "finished", "canceled"]
    starts_at: int
    rate: Rate | None
    pause_reason: str | None
    finished_at: int | None
    auto_pause: bool = True
    canceled_after: int | None = None
    """How many millionths of its audience had their deliveries when it was canceled."""
