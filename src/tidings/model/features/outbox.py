"""What became of a request that `tidings.enqueue` took in the caller's transaction."""

from datetime import datetime
from typing import Any

from msgspec import Struct


class Refusal(Struct):
    id: str
    refused_at: datetime
    idempotency_key: str
    template: str
    problem: dict[str, Any]
    """The error, as the API would have answered. The request's data is not kept: it may be a login code."""
