"""Applies the caps of channels and categories.

A delivery that must wait for a cap joins a line, and sleeps until its own turn. So a large campaign is not
looked at again whenever one place is free. If other work has used its turn, it joins a second line, which
is served beside the first.
"""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Literal, Self

from msgspec import Struct

from tidings.engine.core.wiring import Core
from tidings.engine.limits import window_queries
from tidings.model.category import Priority
from tidings.model.channels.phones import country_of
from tidings.model.clock import Clock
from tidings.model.delivery import Delivery, Lane, lane_of
from tidings.model.message import Fault, ReceiptKind
from tidings.model.units import Rate
from tidings.policy.gate import Stop
from tidings.policy.windows import Entries, Window
from tidings.store.database import Transaction

log = logging.getLogger("tidings")

_CAPPED = Stop("suppress", "capped")
_WAITING = "rate_limited"
_DAY_MS = 86_400_000
_PERIODS_ASLEEP = 7
"""A delivery sleeps at most this many periods, or a day if that is more, so that a raised cap is noticed."""
_BETWEEN_WARNINGS_MS = 60_000
_MAY_HAVE_LEFT = frozenset({Fault.UNKNOWN, *ReceiptKind})
"""The kinds of event after which a vendor may have the message."""


class _Limit(Struct, frozen=True, gc=False):
    """One count that a delivery adds to."""

    name: str
    rate: Rate
    table: str
    """The table of the config that sets it."""
    kind: Literal["per_address", "per_country", "total"]
    delays: bool = False
    """Whether a delivery past the cap waits. Otherwise it is suppressed."""


class CapAlerts:
    """Counts the deliveries that met a cap on this node, and warns of each cap once a minute."""

    def __init__(self, clock: Clock) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()
        """How many deliveries met a cap, by channel and kind of cap."""
        self._clock = clock
        self._warned_at: dict[str, int] = {}

    def report(self, met: Counter[tuple[str, _Limit]]) -> None:
        now = self._clock.now()
        for (channel, limit), number in met.items():
            self.counts[channel, limit.kind] += number
            setting = f'{limit.table}.cap.{limit.kind} = "{limit.rate}"'
            effect = "wait for it" if limit.delays else "are suppressed as capped"
            warning = f"{setting} is reached on {channel}, so messages {effect}."
            if abs(now - self._warned_at.get(warning, 0)) >= _BETWEEN_WARNINGS_MS:
                self._warned_at[warning] = now
                log.warning("%s", warning)


class Caps:
    """The sliding windows that count the deliveries of one transaction."""

    def __init__(self, core: Core, limits: dict[str, list[_Limit]], stored: dict[str, Entries]) -> None:
        self._core = core
        self._limits = limits
        self._stored = stored
        self._windows: dict[str, Window] = {}
        self._turns: dict[str, Iterator[tuple[int, int]]] = {}
        self._last_turns: dict[str, tuple[int, int]] = {}
        self._met: Counter[tuple[str, _Limit]] = Counter()

    @classmethod
    async def lock(
        cls, tx: Transaction, core: Core, lane: Lane, deliveries: Sequence[Delivery]
    ) -> Self | None:
        """Locks the windows that count these deliveries. Returns None if no cap counts any of them."""
        if not core.config.caps_of(lane.channel.name, lane.category):
            return None
        if not (limits := _limits_by_delivery(core, deliveries)):
            return None
        distinct = {limit for own in limits.values() for limit in own}
        # A line changes only together with its window, whose lock covers it.
        stored = await window_queries.lock(tx, {limit.name for limit in distinct})
        if lines := [_line(limit, lane, n) for limit in distinct if limit.delays for n in (1, 2)]:
            stored |= await window_queries.load(tx, lines)
        return cls(core, limits, stored)

    @classmethod
    async def read(cls, tx: Transaction, core: Core, deliveries: Sequence[Delivery]) -> Self | None:
        """Reads the windows without locking them, for a preview, which only calls `stop`."""
        if not (limits := _limits_by_delivery(core, deliveries)):
            return None
        names = {limit.name for own in limits.values() for limit in own}
        return cls(core, limits, await window_queries.load(tx, names))

    def stop(self, delivery: Delivery, at: int) -> Stop | None:
        """Returns what the caps would say at that time, if nothing else were sent or waiting."""
        for limit in self._limits.get(delivery.id, ()):
            window = Window(limit.rate, self._stored.get(limit.name, []), at)
            if not window.left:
                return Stop("hold", _WAITING, window.room_at(1)) if limit.delays else _CAPPED
        return None

    def turn_away(self, delivery: Delivery, lane: Lane, now: int) -> Stop | None:
        """Returns a stop that ends the delivery or puts it in line, if one of its caps is reached."""
        full = [limit for limit in self._limits.get(delivery.id, ()) if not self._window(limit, now).left]
        if not full:
            return None
        limit, has_waited = full[0], delivery.reason == _WAITING
        if not (limit.delays and has_waited):
            self._met[lane.channel.name, limit] += 1
        if not limit.delays:
            return _CAPPED
        return Stop("hold", _WAITING, self._next_turn(limit, _line(limit, lane, 2 if has_waited else 1), now))

    def count(self, delivery: Delivery, now: int) -> None:
        for limit in self._limits.get(delivery.id, ()):
            self._window(limit, now).take(1)

    async def save(self, tx: Transaction, alerts: CapAlerts) -> None:
        changed = {name: (w.entries, w.expires_at) for name, w in self._windows.items() if w.changed}
        changed |= {line: ([turn], turn[0]) for line, turn in self._last_turns.items()}
        if changed:
            await window_queries.save(tx, changed)
        if self._met:
            tx.on_commit.append(partial(alerts.report, self._met))

    def _window(self, limit: _Limit, now: int) -> Window:
        if limit.name not in self._windows:
            self._windows[limit.name] = Window(limit.rate, self._stored.get(limit.name, []), now)
        return self._windows[limit.name]

    def _next_turn(self, limit: _Limit, line: str, now: int) -> int:
        latest = now + max(_DAY_MS, _PERIODS_ASLEEP * limit.rate.period_ms)
        if line not in self._turns:
            [last] = self._stored.get(line) or [(0, 0)]
            # A turn beyond the longest sleep was given before the clock stepped back.
            self._turns[line] = self._window(limit, now).turns(*(last if last[0] <= latest else (0, 0)))
        turn = next(self._turns[line])
        if turn[0] > latest:
            return latest
        self._last_turns[line] = turn
        return turn[0]


async def give_back_unsent(tx: Transaction, core: Core, finished: Sequence[Delivery]) -> None:
    """Stops counting the deliveries that no provider took, so that an outage does not use up a cap."""
    counted = [
        (limit, each.first_tried_at)
        for each in finished
        if each.state != "sent" and each.first_tried_at is not None and not each.unknown_outcomes
        for limit in _limits_of(core, each)
        if _MAY_HAVE_LEFT.isdisjoint(event.kind for event in each.history())
    ]
    if not counted:
        return
    rates = {limit.name: limit.rate for limit, _ in counted}
    stored, now = await window_queries.lock(tx, rates), core.clock.now()
    by_name = {name: Window(rate, stored[name], now) for name, rate in rates.items()}
    for limit, taken_at in counted:
        by_name[limit.name].give_back_one(taken_at)
    await window_queries.save(tx, {name: (each.entries, each.expires_at) for name, each in by_name.items()})


def _line(limit: _Limit, lane: Lane, number: int) -> str:
    """Names a waiting line. Each campaign has its own, so that no other work waits behind it."""
    return f"{limit.name} line {number} {lane.campaign_id}"


def _limits_by_delivery(core: Core, deliveries: Sequence[Delivery]) -> dict[str, list[_Limit]]:
    first_attempts = (each for each in deliveries if each.first_tried_at is None)
    return {each.id: limits for each in first_attempts if (limits := _limits_of(core, each))}


def _limits_of(core: Core, delivery: Delivery) -> list[_Limit]:
    """Returns the limits that count a delivery. Those that would end it come first."""
    lane = lane_of(delivery.lane)
    channel, caps = lane.channel, core.config.caps_of(lane.channel.name, lane.category)
    if not caps or delivery.address is None:
        return []
    spellings = [delivery.address, *channel.other_spellings(delivery.address)]
    own, shared = [], []
    for table, cap in caps:
        if cap.exempt and any(channel.identity(each) in cap.exempt for each in spellings):
            continue
        if cap.per_address:
            key = core.hasher.address_key(channel, min(spellings))
            own.append(_Limit(f"cap {table} {channel.name} {key}", cap.per_address, table, "per_address"))
        if cap.per_country and channel.uses_phone_numbers:
            shared.append(_shared(lane, table, cap.per_country, country_of(delivery.address)))
        if cap.total:
            shared.append(_shared(lane, table, cap.total, None))
    return own + shared


@lru_cache(maxsize=4096)
def _shared(lane: Lane, table: str, rate: Rate, country: str | None) -> _Limit:
    """Returns a country's or a whole channel's limit. Critical work is counted apart from all other."""
    share = "critical" if lane.priority is Priority.CRITICAL else "other"
    name = f"cap {table} {lane.channel.name} {country or 'total'} {share}"
    return _Limit(name, rate, table, "per_country" if country else "total", delays=not lane.urgent)
