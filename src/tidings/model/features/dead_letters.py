"""A request to replay dead letters, and its answer."""

from msgspec import Struct

from tidings.model.features.notifications import Filter


class ReplayRequest(Filter, kw_only=True):
    ids: list[str] | None = None
    all: bool = False


class Replayed(Struct):
    replayed: int
    skipped: int
    """How many were left out because they are sensitive, erased, or were replayed before."""
