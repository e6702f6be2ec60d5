"""Decides when an address that a provider has throttled may be called again.

A chat room may have hundreds of deliveries, which must not all call when its wait is over. So a room is then
paced, and the deliveries that must wait are given times to wake up that are spread at the same pace.
"""

from msgspec import Struct

from tidings.policy.health import Span

_PACED_MS = 60_000
"""A room stays paced this long, since the deliveries that it refused come back meanwhile."""


class Cooldown(Struct, gc=False):
    """The wait for one address that a provider has throttled."""

    started_at: int
    ends_at: int
    """The end of the wait that the provider asked for."""
    is_room: int
    next_call_at: int = 0
    next_wake_at: int = 0
    """The earliest wake-up time that has not yet been given to a waiting delivery."""

    @property
    def matters_until(self) -> int:
        return max(self.next_wake_at, self.ends_at + _PACED_MS) if self.is_room else self.ends_at

    def applies(self, now: int) -> bool:
        return Span(self.started_at, self.matters_until).covers(now)

    def next_turn(self, pace_ms: int, now: int, *, critical: bool) -> int:
        """Paces a room. Returns `now` if a delivery may call, or else the time at which to ask again."""
        # Critical work may go one call ahead of the pace, and so does not queue behind the others.
        free_at = max(self.ends_at, self.next_call_at - pace_ms * critical)
        if now >= free_at:
            # Waking takes a moment, which must not push every later call back.
            self.next_call_at = max(self.next_call_at, now - pace_ms // 2) + pace_ms
            return now
        if critical:
            return free_at
        turn = max(self.next_wake_at, free_at, now + pace_ms)
        self.next_wake_at = turn + pace_ms
        return turn
