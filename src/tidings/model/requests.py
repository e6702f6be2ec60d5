"""What callers ask for."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from tidings.model.category import PriorityName
from tidings.model.codec import Input
from tidings.model.errors import TidingsError
from tidings.model.limits import PAGE_ITEMS
from tidings.model.message import Attachment
from tidings.model.units import Duration, Rate
from tidings.model.user import Device, Moment, UserPatch

Status = Literal["queued", "sending", "sent", "delivered", "failed", "suppressed"]
Scope = Literal["send", "users", "read", "admin"]


class Caller(Struct, frozen=True):
    """On whose behalf a call is made."""

    team: str = "default"
    scopes: frozenset[Scope] = frozenset({"admin"})
    categories: frozenset[str] | None = None
    """It may send only these."""

    def may(self, scope: Scope) -> bool:
        return scope in self.scopes or "admin" in self.scopes

    def require(self, scope: Scope, what: str) -> None:
        if not self.may(scope):
            raise TidingsError("forbidden", f"{what} needs a key with the scope {scope!r}.", status=403)

    def require_category(self, category: str) -> None:
        if self.categories is not None and category not in self.categories:
            raise TidingsError("forbidden", f"This key may not send {category!r} messages.", status=403)


OWNER = Caller()


class NotificationRequest(Input):
    template: str
    idempotency_key: str | None = None
    """Required, here or in the Idempotency-Key header."""
    user_id: str | int | None = None
    user: UserPatch | None = None
    to: dict[str, str | Device] | None = None
    locale: str | None = None
    data: dict[str, Any] = {}
    channels: list[str] | None = None
    priority: PriorityName | None = None
    category: str | None = None
    send_at: datetime | None = None
    """Without an offset, wall time in the user's zone."""
    expires_in: Duration | None = None
    replace_key: str | None = None
    attachments: list[Attachment] = []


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


class Paging(Input, kw_only=True):
    cursor: str | None = None
    limit: Annotated[int, Meta(ge=1, le=PAGE_ITEMS)] = 50


class CaptureQuery(Paging, kw_only=True):
    user_id: str | int | None = None


class Filter(Input, kw_only=True):
    """Picks deliveries. All that is given must match."""

    user_id: str | int | None = None
    idempotency_key: str | None = None
    template: str | None = None
    campaign_id: str | None = None
    channel: str | None = None
    provider: str | None = None
    status: Status | None = None
    reason: str | None = None
    since: Moment | None = None
    """Created at or after."""
    until: Moment | None = None
    """Created before."""

    def narrows(self) -> bool:
        return any(getattr(self, name) is not None for name in Filter.__struct_fields__)


class ListQuery(Filter, kw_only=True):
    cursor: str | None = None
    limit: Annotated[int, Meta(ge=1, le=PAGE_ITEMS)] = 50


class CancelRequest(Filter, kw_only=True):
    replace_key: str | None = None
    dry_run: bool = False


class ReplayRequest(Filter, kw_only=True):
    ids: list[str] | None = None
    all: bool = False
