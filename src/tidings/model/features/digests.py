"""What a digest holds, and what its template sees of that."""

from typing import Any, Self

from msgspec import Struct

from tidings.model.template import Digest

MOST_ITEMS = 100
ITEMS_BYTES = 128 * 1024
"""The most that a digest's items may take up.

It is well under what a render may print, even when they are escaped and printed in two bodies.
"""

SEVERAL_TEAMS = ""
"""The team of a digest whose events came from more than one. No key has it, so only an admin cancels it."""


class Collected(Struct, omit_defaults=True):
    """The events that a digest has collected."""

    items: list[dict[str, Any]]
    count: int
    distinct_count: int
    expires_at: int | None = None
    """When the last of its events would have expired."""

    @classmethod
    def of_one(cls, digest: Digest, data: dict[str, Any]) -> Self:
        return cls([data], 1, int(digest.distinct is None or data.get(digest.distinct) is not None))

    def variables(self) -> dict[str, Any]:
        """Returns the template's variables: the items and totals, over the first event's own data.

        That data stays in scope for what all events share, such as the key.
        """
        totals = {"items": self.items, "count": self.count, "distinct_count": self.distinct_count}
        return self.items[0] | totals
