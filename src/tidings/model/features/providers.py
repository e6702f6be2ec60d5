"""A provider as operators see it."""

from typing import Literal

from msgspec import Struct

from tidings.model.units import Rate


class ProviderView(Struct, kw_only=True):
    name: str
    route: str
    status: Literal["healthy", "throttled", "failing", "paused"]
    last_error: str | None
    in_flight: int
    concurrency: int
    rate: Rate
