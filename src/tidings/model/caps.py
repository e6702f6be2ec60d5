"""Caps, which bound what a mistake or a fraud can cost."""

from tidings.model.codec import FrozenInput
from tidings.model.units import UNLIMITED, Rate


class Cap(FrozenInput, frozen=True):
    per_address: Rate | None = None
    """None means no cap, except in a sensitive category, which has a default."""
    per_country: Rate = UNLIMITED
    total: Rate = UNLIMITED
    exempt: frozenset[str] = frozenset()
    """Addresses that are neither capped nor counted."""

    def __bool__(self) -> bool:
        """Returns whether it sets any limit."""
        return bool(self.per_address or self.per_country or self.total)


SENSITIVE_PER_ADDRESS = Rate("10/h")
