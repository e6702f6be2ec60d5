"""Sliding windows, which keep any period of a rate's length from holding more than its count."""

from collections.abc import Iterator
from itertools import count

from tidings.model.units import Rate
from tidings.policy.buckets import step_back

Entries = list[tuple[int, int]]
"""Times, oldest first, each with how many were sent then."""

_EXACT_ENTRIES = 30
_SLICES = 100
"""A list beyond `_EXACT_ENTRIES` has one entry for each hundredth of the period, dated by its last send."""


class Window:
    """What was sent in the last period of one rate, as of `now`."""

    def __init__(self, rate: Rate, entries: Entries, now: int) -> None:
        self.rate = rate
        self._now = now
        step = step_back(entries[-1][0], now) if entries else 0
        self.changed = step > 0
        self.entries = [(at - step, sent) for at, sent in entries if at - step + rate.period_ms > now]
        self._sent = sum(sent for _, sent in self.entries)

    @property
    def left(self) -> int:
        return max(0, self.rate.count - self._sent)

    @property
    def expires_at(self) -> int:
        return self.entries[-1][0] + self.rate.period_ms if self.entries else 0

    def take(self, number: int) -> None:
        last_at, last_sent = self.entries[-1] if self.entries else (0, 0)
        at, period = max(last_at, self._now), self.rate.period_ms
        same_slice = at * _SLICES // period == last_at * _SLICES // period
        if self.entries and (at == last_at or (same_slice and len(self.entries) >= _EXACT_ENTRIES)):
            self.entries[-1] = at, last_sent + number
        else:
            self.entries.append((at, number))
        self._sent += number
        self.changed = True

    def give_back(self, number: int) -> None:
        while number and self.entries:
            at, sent = self.entries.pop()
            returned = min(number, sent)
            self.entries += [(at, sent - returned)] if sent > returned else []
            number, self._sent = number - returned, self._sent - returned
        self.changed = True

    def give_back_one(self, taken_at: int) -> None:
        """Puts back one that was taken at `taken_at`, unless it no longer counts."""
        if taken_at + self.rate.period_ms <= self._now:
            return
        for position, (at, sent) in enumerate(self.entries):
            if taken_at <= at <= taken_at + self.rate.period_ms // _SLICES:
                self.entries[position : position + 1] = [(at, sent - 1)] if sent > 1 else []
                self._sent, self.changed = self._sent - 1, True
                return

    def room_at(self, wanted: int) -> int:
        """Returns when there will be room for `wanted`, if no more is sent."""
        excess, moment = self._sent + wanted - self.rate.count, self._now
        for at, sent in self.entries:
            if excess <= 0:
                break
            excess, moment = excess - sent, at + self.rate.period_ms
        return moment

    def turns(self, last_turn: int, given: int) -> Iterator[tuple[int, int]]:
        """Yields the coming openings of a full window, one for each who waits, if each is used at once.

        A turn is a time and its number among the turns at that time. They follow `(last_turn, given)`.
        """
        period = self.rate.period_ms
        for laps in count(max(1, (last_turn - self.entries[0][0]) // period)):
            for at, sent in self.entries:
                if (opens_at := at + laps * period) >= last_turn:
                    first = given + 1 if opens_at == last_turn else 1
                    yield from ((opens_at, number) for number in range(first, sent + 1))
