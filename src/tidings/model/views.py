"""What callers are told."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct

from tidings.model.category import QuietHours
from tidings.model.requests import Audience, Status
from tidings.model.template import Content
from tidings.model.units import Rate
from tidings.model.user import Device

T = TypeVar("T")


class Page(Struct, Generic[T]):
    items: list[T]
    next_cursor: str | None = None


class Problem(Struct, omit_defaults=True):
    """RFC 9457. Some codes add members of their own."""

    title: str
    status: int
    code: str
    detail: str
    field: str | None = None


class Accepted(Struct, gc=False):
    notification_id: str
    duplicate: bool


class CampaignAccepted(Struct):
    campaign_id: str
    duplicate: bool


class UserSaved(Struct, gc=False):
    id: str
    created: bool


class EventView(Struct, omit_defaults=True):
    at: datetime
    event: str
    provider: str | None = None
    detail: str | None = None


class DeliveryView(Struct):
    id: str
    notification_id: str
    user_id: str | None
    channel: str
    address: str | None
    status: Status
    reason: str | None
    attempts: int
    next_attempt_at: datetime | None
    provider: str | None
    provider_id: str | None
    last_error: str | None
    replay_of: str | None
    history: list[EventView]
    digest_id: str | None = None
    """The notification that carries this event, or will once its digest closes."""
    template_version: int | None = None
    """The version that it was rendered from, or will be."""


class NotificationView(Struct):
    notification_id: str
    idempotency_key: str | None
    """Null in a sensitive category."""
    team: str
    user_id: str | None
    campaign_id: str | None
    template: str
    template_version: int
    """The newest that any of its deliveries has."""
    category: str
    priority: str
    data: dict[str, Any] | None
    """None for a sensitive category, and once it is erased."""
    created_at: datetime
    deliveries: list[DeliveryView]


class PlannedDelivery(Struct):
    channel: str
    address: str | None
    status: Status
    reason: str | None
    send_at: datetime | None
    provider: str | None
    content: Content | None
    segments: int | None


class Preview(Struct):
    user_id: str | None
    template: str
    category: str
    priority: str
    deliveries: list[PlannedDelivery]


class Canceled(Struct, omit_defaults=True):
    canceled: int
    """Deliveries that were stopped, or with `dry_run` would be."""
    in_flight: int
    """Deliveries that are with a provider now. They may arrive, but are not tried again."""
    campaigns: list[str] = []
    """The ids of the campaigns that were stopped, whole or on the channel, or with `dry_run` would be."""


class Replayed(Struct):
    replayed: int
    skipped: int
    """Sensitive, erased, or replayed before."""


class UserView(Struct):
    id: str
    name: str | None
    email: str | None
    phone: str | None
    timezone: str | None
    locale: str | None
    attributes: dict[str, Any]
    addresses: dict[str, str]
    devices: list[Device]


class ChoiceView(Struct):
    category: str | None
    channel: str | None
    allowed: bool
    changed_at: datetime
    source: str


class PreferencesView(Struct):
    channels: dict[str, bool]
    categories: dict[str, bool | dict[str, bool]]
    """A category with choices both for itself and for channels shows its own under "*"."""
    quiet_hours: QuietHours | None
    records: list[ChoiceView]


class TemplateSummary(Struct):
    id: str
    version: int
    category: str
    channels: list[str]
    updated_at: datetime


class TemplateStored(TemplateSummary):
    waiting: int
    """How much waits on older versions: deliveries, and one for each channel on which a campaign has users
    to get to. Counting stops at 100,000."""


class LayoutStored(Struct, omit_defaults=True):
    waiting: int
    """How much waits on older versions of the templates that use it."""
    html: str | None = None
    text: str | None = None


class Waiting(Struct):
    version: int
    """The current one."""
    waiting: int


KeptReason = Literal[
    "tried", "pinned", "template_error", "category_changed", "channel_removed", "digest_removed"
]
_KEPT_BECAUSE: dict[KeptReason, str] = {
    "tried": "it has been tried",
    "pinned": "its campaign pins a version",
    "template_error": "the new version does not render for it",
    "category_changed": "the new version has another category",
    "channel_removed": "the new version lacks its channel",
    "digest_removed": "the new version has no digest",
}


class Applied(Struct):
    """`moved` and `kept` are counted as `waiting` is."""

    version: int
    moved: int
    kept: int
    reasons: dict[KeptReason, int]
    """Why work was kept on its version."""
    first_error: str | None
    """The cause of the first `template_error`."""

    def in_words(self) -> str:
        kept = [f"Kept, since {_KEPT_BECAUSE[reason]}: {count:,}." for reason, count in self.reasons.items()]
        error = [f"The first error: {self.first_error}"] if self.first_error else []
        return " ".join([f"Moved to version {self.version}: {self.moved:,}.", *kept, *error])


CampaignStatus = Literal["scheduled", "running", "paused", "finished", "canceled"]


class CampaignView(Struct):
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


class ProviderView(Struct):
    name: str
    route: str
    status: Literal["healthy", "throttled", "failing", "paused"]
    last_error: str | None
    in_flight: int
    concurrency: int
    rate: Rate


class CapturedMessage(Struct):
    id: str
    notification_id: str
    user_id: str | None
    channel: str
    to: str
    content: Content
    attachments: list[str]
    unsubscribe_url: str | None
    captured_at: datetime
