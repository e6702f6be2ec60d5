"""How the whole service is doing. Nothing here reads more as deliveries pile up."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import get_args

from msgspec import Struct

from tidings.engine import holding
from tidings.engine.context import Context
from tidings.engine.duties.pulsing import IDLE_PULSE_MS, PULSE_MS
from tidings.engine.providers import Providers
from tidings.model.category import PRIORITIES
from tidings.model.clock import to_datetime
from tidings.model.delivery import lane_of
from tidings.model.events import STATUS_EVENTS
from tidings.model.hold import Hold, HoldView
from tidings.model.overview import LaneView, Overview, Pulse
from tidings.model.requests import Status
from tidings.model.views import ProviderView
from tidings.store import campaigns, counts, holds, lookup, pulses, queue
from tidings.store.counts import Count
from tidings.store.database import Transaction
from tidings.store.pulses import Calls

MOST_DEAD_LETTERS = 10_000

_SHOWN_MS = 600_000
_WRITTEN_WITHIN_MS = 500
_SILENT_MS = 3 * IDLE_PULSE_MS


class Readings(Struct):
    """What the database says, and so the same on every node."""

    workers: int
    counts: list[Count]
    lanes: list[LaneView]
    """Every one that was ever used."""
    dead_letters: int
    held: bool
    providers: list[ProviderView] = []
    statistics: dict[str, int] = {}


class Monitor:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._providers = Providers(context)

    async def overview(self) -> Overview:
        providers = await self._providers.list()
        return await self._context.db.read(_overview, self._context, providers.items)

    async def readings(self) -> Readings:
        """For `/metrics`."""
        readings = await self._context.db.read(_readings, self._context)
        readings.providers = (await self._providers.list()).items
        readings.statistics = await self._context.db.statistics()
        return readings


async def _overview(tx: Transaction, context: Context, providers: list[ProviderView]) -> Overview:
    counted, hold, now = await counts.overall(tx), await holds.load(tx), context.clock.now()
    totals = dict.fromkeys(get_args(Status), 0)
    for count in counted:
        if count.status in totals and count.scope.split()[1] != STATUS_EVENTS:
            totals[count.status] += count.total
    for lane, sending in (await queue.sending_by_lane(tx)).items():
        if lane_of(lane).category != STATUS_EVENTS:
            totals["sending"] += sending
            totals["queued"] -= sending
    return Overview(
        at=to_datetime(now),
        workers=await pulses.workers(tx, now - _SILENT_MS),
        lanes=[lane for lane in await _lanes(tx, context, counted, hold) if lane.queued],
        providers=providers,
        totals=totals,
        pulse_seconds=PULSE_MS // 1000,
        pulse=await _pulse(tx, now),
        hold=HoldView(to_datetime(hold.since), hold.restored) if hold else None,
        config_differences=context.routing.fleet.differences,
    )


async def _readings(tx: Transaction, context: Context) -> Readings:
    counted, hold, now = await counts.overall(tx), await holds.load(tx), context.clock.now()
    return Readings(
        workers=await pulses.workers(tx, now - _SILENT_MS),
        counts=counted,
        lanes=await _lanes(tx, context, counted, hold),
        held=hold is not None,
        dead_letters=await lookup.count_dead_letters(tx, MOST_DEAD_LETTERS),
    )


async def _lanes(
    tx: Transaction, context: Context, counted: Sequence[Count], hold: Hold | None
) -> list[LaneView]:
    now = context.clock.now()
    ready = {lane_of(key): due_at for key, due_at in (await queue.ready_lanes(tx)).items()}
    # What an operator has paused, or has yet to release, is not stuck.
    paused = await campaigns.paused(tx)
    waits: dict[str, float] = {}
    for lane, due_at in ready.items():
        if lane.campaign_id not in paused and not (hold and holding.covers_lane(context, hold, lane)):
            waits[lane.scope] = max(waits.get(lane.scope, 0.0), (now - due_at) / 1000)
    queued = {count.scope: count.total for count in counted if count.status == "queued"}
    lanes = []
    for scope in {count.scope for count in counted}:
        channel, category, priority = scope.split()
        lanes.append(LaneView(channel, category, priority, queued.get(scope, 0), waits.get(scope)))
    return sorted(lanes, key=lambda lane: (PRIORITIES[lane.priority], lane.channel, lane.category))


async def _pulse(tx: Transaction, now: int) -> list[Pulse]:
    # One that is still filling would look like a drop.
    end = (now - _WRITTEN_WITHIN_MS) // PULSE_MS * PULSE_MS
    slots: dict[int, list[Calls]] = {at: [] for at in range(end - _SHOWN_MS, end, PULSE_MS)}
    for at, calls in await pulses.since(tx, end - _SHOWN_MS):
        if at in slots:
            slots[at].append(calls)
    return [_merged(at, parts) for at, parts in slots.items()]


def _merged(at: int, parts: Sequence[Calls]) -> Pulse:
    urgent: Counter[int] = Counter()
    bulk: Counter[int] = Counter()
    for calls in parts:
        urgent.update(calls.urgent)
        bulk.update(calls.bulk)
    failed = sum(calls.failed for calls in parts)
    return Pulse(to_datetime(at), urgent.total() + bulk.total(), failed, _p99(urgent), _p99(bulk))


def _p99(waits: Counter[int]) -> float | None:
    bounds, needed = sorted(waits), 0.99 * waits.total()
    so_far = accumulate(waits[bound] for bound in bounds)
    return next((bound / 1000 for bound, count in zip(bounds, so_far, strict=True) if count >= needed), None)
