"""This node's picture of which lanes have ready work. It is a hint: a survey of the queue corrects it."""

import time
from collections.abc import Callable

from tidings.model.category import Priority
from tidings.model.clock import NEVER
from tidings.model.delivery import Lane, lane_of

SHORTEST_REST = 0.005
LONGEST_REST = 0.5
"""Then a resting lane looks again, since its rate may have changed or its campaign resumed."""


class _Entry:
    __slots__ = ("lane", "lent_since", "marked", "rests_until", "since")

    def __init__(self, lane: Lane) -> None:
        self.lane = lane
        self.marked = False
        self.since = NEVER
        self.lent_since = NEVER
        """What `since` was when a claim that is under way borrowed it."""
        self.rests_until = 0.0


class ReadyLanes:
    """In the order in which they were last served."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}

    def mark(self, key: str, since: int) -> Lane:
        entry = self._entry(key, since)
        entry.marked = True
        return entry.lane

    def with_work(self) -> list[Lane]:
        """Returns the lanes that have work, also those that a claim has borrowed. Any thread may ask."""
        return [
            each.lane for each in list(self._entries.values()) if min(each.since, each.lent_since) != NEVER
        ]

    def has_critical(self) -> bool:
        return any(
            each.lane.priority is Priority.CRITICAL and each.since != NEVER for each in self._entries.values()
        )

    def borrow(self, wanted: Callable[[Lane], bool]) -> dict[str, int]:
        """The wanted lanes, unless all of them rest. Work that arrives meanwhile marks them anew."""
        entries = [each for each in self._entries.values() if each.since != NEVER and wanted(each.lane)]
        now = time.monotonic()
        if all(entry.rests_until > now for entry in entries):
            return {}
        borrowed = {entry.lane.key: entry.since for entry in entries}
        for entry in entries:
            entry.lent_since, entry.since = min(entry.since, entry.lent_since), NEVER
        return borrowed

    def give_back(
        self, borrowed: dict[str, int], visited: dict[str, int], rests: dict[str, int]
    ) -> float | None:
        """Returns the seconds until the first of them has rested."""
        now = time.monotonic()
        pauses = {key: min(max(wait / 1000, SHORTEST_REST), LONGEST_REST) for key, wait in rests.items()}
        for key, since in borrowed.items():
            entry = self._entry(key, visited.get(key, since))
            entry.rests_until = now + pauses[key] if key in pauses else 0.0
            entry.lent_since = NEVER
            if key in visited:
                entry.marked = True
                del self._entries[key]
                if entry.since != NEVER:
                    self._entries[key] = entry
        return min(pauses.values(), default=None)

    def end_rests(self) -> None:
        for entry in self._entries.values():
            entry.rests_until = 0.0

    def sweep(self) -> list[Lane]:
        """Forgets, and returns, the lanes in which nothing has found work since the last sweep."""
        stale = [key for key, each in self._entries.items() if not each.marked and each.lent_since == NEVER]
        forgotten = [self._entries.pop(key).lane for key in stale]
        for entry in self._entries.values():
            entry.marked = False
        return forgotten

    def _entry(self, key: str, since: int) -> _Entry:
        if key not in self._entries:
            self._entries[key] = _Entry(lane_of(key))
        entry = self._entries[key]
        entry.since = min(entry.since, since)
        return entry
