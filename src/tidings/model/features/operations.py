"""How the whole service is doing, across all nodes."""

from datetime import datetime

from msgspec import Struct

from tidings.model.features.holds import HoldView
from tidings.model.features.providers import ProviderView

ACCEPTED = "accepted"
"""Counted beside the statuses. It always equals their sum."""
COMPLAINED = "complained"
"""Counted beside the statuses too, and no part of their sum."""


class LaneView(Struct):
    channel: str
    category: str
    priority: str
    queued: int
    """Due or not, including those being sent."""
    oldest_wait: float | None
    """Seconds for which its oldest due delivery has waited. None if none is due."""


class Pulse(Struct):
    """The provider calls of a few seconds."""

    at: datetime
    sent: int
    failed: int
    urgent_p99: float | None
    """Seconds from due to sent, for critical and high."""
    bulk_p99: float | None


class Overview(Struct, kw_only=True):
    at: datetime
    workers: int
    lanes: list[LaneView]
    """Those that have open work, most urgent first."""
    providers: list[ProviderView]
    totals: dict[str, int]
    """Deliveries by status, since the database was made."""
    pulse_seconds: int
    pulse: list[Pulse]
    """The last ten minutes, oldest first, with no gaps."""
    hold: HoldView | None = None
    """Set while old work and marketing are held after a restore."""
    config_differences: list[str] = []
    """A sentence for each provider and category that only some nodes have."""


class Throughput(Struct, omit_defaults=True):
    """Successful ones are counted by their time to send, rounded up, in milliseconds."""

    urgent: dict[int, int] = {}
    bulk: dict[int, int] = {}
    failed: int = 0
