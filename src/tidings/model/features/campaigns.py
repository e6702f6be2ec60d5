"""Campaigns: what callers ask for, what is stored, and what callers are told."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from tidings.model.category import PriorityName
from tidings.model.codec import Input
from tidings.model.units import Duration, Rate

Scalar = str | int | float | bool | None


class OneOf(Input, rename={"values": "in"}):
    values: list[Scalar]


class Exclusion(Input):
    user_ids: list[str | int] = []
    topics: list[str] = []
    where: dict[str, Scalar | OneOf] = {}


class Audience(Input):
    all: bool = False
    topics: list[str] = []
    where: dict[str, Scalar | OneOf] = {}
    exclude: Exclusion | None = None

    def __post_init__(self) -> None:
        if self.all == bool(self.topics or self.where):
            raise ValueError('give either "all": true, or topics, where or both.')


class CampaignRequest(Input):
    template: str
    audience: Audience
    idempotency_key: str | None = None
    """Required, here or in the Idempotency-Key header."""
    data: dict[str, Any] = {}
    channels: list[str] | None = None
    priority: PriorityName = "low"
    send_at: datetime | None = None
    """Without an offset, wall time in each user's zone."""
    if_past: Literal["send", "skip", "next_day"] | None = None
    rate: Rate | None = None
    """On each channel."""
    expires_in: Duration | None = None
    auto_pause: bool = True
    """False lets it go on whatever fails."""
    template_version: Annotated[int, Meta(ge=1, lt=2**31)] | None = None
    """Sends this version, and keeps it when a newer one is applied."""


class CampaignPatch(Input):
    rate: Rate | UnsetType | None = UNSET
    auto_pause: bool | UnsetType = UNSET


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


class Campaign(Struct, kw_only=True):
    id: str
    status: Literal["running", "paused", "finished", "canceled"]
    starts_at: int
    rate: Rate | None
    pause_reason: str | None
    finished_at: int | None
    auto_pause: bool = True
    canceled_after: int | None = None
    """How many millionths of its audience had their deliveries when it was canceled."""


class CampaignAccepted(Struct):
    campaign_id: str
    duplicate: bool


CampaignStatus = Literal["scheduled", "running", "paused", "finished", "canceled"]


class CampaignView(Struct, kw_only=True):
    campaign_id: str
    idempotency_key: str
    team: str
    template: str
    template_version: int
    """The one that it was accepted with, or the newest that was applied to it."""
    pinned: bool
    audience: Audience
    """A list of campaigns leaves out `exclude.user_ids` where they are over 100."""
    excluded_users: int
    """How many ids `exclude.user_ids` has."""
    channels: list[str]
    priority: str
    status: CampaignStatus
    pause_reason: str | None
    """Set if it paused itself."""
    auto_pause: bool
    rate: Rate | None
    created_at: datetime
    starts_at: datetime
    finished_at: datetime | None
    expanded: float
    """From 0 to 1: how much of the audience has its deliveries."""
    counts: dict[str, int]
    reasons: dict[str, int]
    complaints: int
    """Messages that were reported as spam. They keep their status in `counts`."""
