"""How much one rate of a provider, a channel or a campaign lets go.

A token bucket spreads the work. With a sliding window beside it, urgent work may run ahead of the bucket as
far as the window allows, and other work then waits until the bucket has made up for that.
"""

from tidings.model.units import Rate
from tidings.policy.buckets import Bucket, Level
from tidings.policy.windows import Window


def needs_window(rate: Rate) -> bool:
    """Spreading over a second delays nothing much, and vendors refuse a second's calls in one instant."""
    return rate.period_ms > 1000


class Limiter:
    """One rate, as of `now`."""

    def __init__(self, name: str, bucket: Bucket, level: Level, window: Window | None, now: int) -> None:
        self.name = name
        self.window = window
        self._bucket = bucket
        self._now = now
        step = bucket.step_back(level.full_at, level.taken_at, now)
        self.level = Level(level.full_at - step * 1000, now) if step else level
        self.changed = step > 0 or (window is not None and window.changed)

    def room(self, *, urgent: bool) -> int:
        tokens = self._bucket.available(self.level.full_at, self._now, urgent=urgent)
        if self.window is None:
            return tokens
        return self.window.left if urgent else max(0, min(tokens, self.window.left - self._bucket.reserve))

    def wait_ms(self, *, urgent: bool) -> int:
        """Until there is room for one."""
        moment = self._bucket.next_token_at(self.level.full_at, urgent=urgent)
        if self.window and urgent:
            moment = self.window.room_at(1)
        elif self.window:
            moment = max(moment, self.window.room_at(1 + self._bucket.reserve))
        return max(0, moment - self._now)

    def take(self, tokens: int) -> None:
        full_at = self._bucket.take(self.level.full_at, self._now, tokens)
        if self.window:
            self.window.take(tokens)
            # What was sent a period ago no longer counts, so no debt lasts longer.
            full_at = min(full_at, self.window.expires_at * 1000)
        self.level = Level(full_at, max(self.level.taken_at, self._now))
        self.changed = True
