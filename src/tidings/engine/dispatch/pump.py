"""Keeps one provider busy.

It claims, over and over, for the slots that are free. An express claim beside it takes only critical work,
which so waits for no bulk claim. While nothing else waits, a transaction that accepts may claim as well.
Calls and unrecorded results together never exceed twice `concurrency`, which bounds what a crash repeats.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Iterator
from typing import Any

from tidings.engine.context import Context
from tidings.engine.dispatch.calls import Calls
from tidings.engine.dispatch.claiming import Claimer, Haul, Plan
from tidings.engine.dispatch.lanes import SHORTEST_REST, ReadyLanes
from tidings.engine.dispatch.recording import Recorder
from tidings.engine.dispatch.supply import NONE_QUEUED
from tidings.engine.routine import Routine
from tidings.model.category import Priority
from tidings.model.clock import NEVER
from tidings.model.delivery import Lane, lane_of
from tidings.policy.health import Health
from tidings.policy.share import Share, bulk_slots
from tidings.providers.base import Provider
from tidings.store.nodes import ProviderReport, Switches

_SLOTS_PER_ORDER = 3
"""A user may have several devices."""

_TOKEN_IS_NEAR_MS = 2000
_STALE_SECONDS = 5
"""A claim that took longer to arrive, as after a freeze, may be another node's by now."""


class Pump:
    def __init__(
        self,
        context: Context,
        provider: Provider[Any],
        lanes: ReadyLanes,
        claimer: Claimer,
        claims: Iterator[int],
        pump_for: Callable[[Lane], "Pump | None"],
    ) -> None:
        self.provider = provider
        self.health = Health(provider.settings.concurrency)
        self.switches = Switches()
        self.draining = False
        name = f"Provider {provider.name}"
        self._main = Routine(name, self._claim)
        self._express = Routine(name, self._claim_critical)
        self.recorder = Recorder(context, provider, self._news_of_throttling, self._main.wake)
        self.routines = (self._main, self._express, self.recorder.routine)
        self.calls = Calls(context, provider, self.health, self.recorder.add, self._main.wake)
        self._context = context
        self._lanes = lanes
        self._claimer = claimer
        self._claims = claims
        self._pump_for = pump_for
        self._under_way: dict[int, tuple[Plan, float]] = {}
        """By claim, with when it began."""
        self._claim_ended = asyncio.Event()
        self._share = Share()
        self._rate_limited = False
        self._may_draw = True
        """Not after a claim has failed: a campaign that cannot be expanded must not stop all other work."""
        self._token_comes_at = 0.0
        self._rest_timer: asyncio.TimerHandle | None = None

    @property
    def waits_for_rate(self) -> bool:
        """One of its lanes will get a token within moments."""
        return time.monotonic() < self._token_comes_at + SHORTEST_REST

    def takes_work(self, now: int) -> bool:
        """If not, its lanes go to the next provider."""
        if self.health.failing and self.calls.count >= self.provider.settings.concurrency:
            return False
        return not self.switches.paused and self.health.takes_work(now)

    def wake_for(self, lane: Lane) -> None:
        (self._express if lane.priority is Priority.CRITICAL else self._main).wake()

    def report(self) -> ProviderReport:
        health = self.health
        return ProviderReport(health.failing, self._rate_limited, self.calls.count, health.last_error)

    async def settled(self) -> None:
        """Returns once no transaction is under way. One follows every result, until it commits."""
        while self._under_way:
            self._claim_ended.clear()
            await self._claim_ended.wait()
        while running := [routine.task for routine in self.routines if routine.task]:
            await asyncio.wait(running)

    def offer(self, lanes: Collection[Lane], orders: int, *, critical: bool) -> Plan | None:
        """A claim on these lanes, if it would get ahead of no other. It must be ended with `end`.

        `critical` says that the transaction has only critical work. Any other may be slow, and so must not
        sit on the slots that are kept for urgent work.
        """
        slots, bulk = self._room()
        if not critical:
            window = self.health.slots(self._context.clock.now())
            slots -= max(1, window - bulk_slots(window))
        if slots < orders or self.health.failing or (self._rate_limited and not critical):
            return None
        since = dict.fromkeys((lane.key for lane in lanes), NONE_QUEUED)
        for lane, queued_since, rests in self._lanes.with_work():
            if lane.key in since:
                since[lane.key] = queued_since
            elif not rests and (lane.priority is Priority.CRITICAL or not critical) and self._serves(lane):
                return None
        return self._begin(min(slots, _SLOTS_PER_ORDER * orders), bulk, since)

    def end(self, plan: Plan, haul: Haul | None) -> None:
        """Without a haul, the transaction failed. It may have committed all the same."""
        _, began = self._under_way.pop(plan.claim)
        self._claim_ended.set()
        self._main.wake()
        if haul is None or (haul.jobs and (self.draining or time.monotonic() - began > _STALE_SECONDS)):
            self.recorder.release(plan.claim)
        elif haul.jobs:
            self.recorder.open_claims[plan.claim] = len(haul.jobs)
            if self.health.failing:
                self.health.probing(self._context.clock.now(), self.provider.settings.timeout.ms)
            self.calls.start(haul.jobs)
        else:
            del self.recorder.open_claims[plan.claim]
        if haul and haul.switches:
            self.switches, self._rate_limited = haul.switches, haul.rate_limited
            self._share = haul.share or self._share

    async def _claim(self) -> bool:
        # Claiming further ahead of the calls being started would only make the steps small and many.
        far_ahead = len(self.calls.starting) > self._context.db.batch_size
        if plan := self._plan(Priority.HIGH if far_ahead else Priority.LOW):
            await self._run(plan, self._context.db.write(self._claimer.claim, plan))
        return False

    async def _claim_critical(self) -> bool:
        if plan := self._plan(Priority.CRITICAL):
            await self._run(plan, self._context.db.urgent(self._claimer.claim, plan))
        self._main.wake()  # For what is left, in a fair contest for slots and tokens.
        return False

    def _plan(self, lowest: Priority) -> Plan | None:
        slots, bulk = self._room()
        if slots <= 0:
            return None
        bulk = bulk if lowest is Priority.LOW else 0
        lowest = lowest if bulk else min(lowest, Priority.HIGH)
        lanes = self._lanes.borrow(lambda lane: lane.priority <= lowest and self._serves(lane))
        if not lanes:
            return None
        if not any(lane_of(key).urgent for key in lanes):
            slots = min(slots, bulk)  # The rest stays free for an express claim.
        # What is queued costs twice as much to claim as what is drawn from a cursor.
        most = self._context.db.batch_size // (2 if min(lanes.values()) < NONE_QUEUED else 1)
        return self._begin(min(slots, most), bulk, lanes)

    def _room(self) -> tuple[int, int]:
        """How many more may be claimed, and how many of normal and low priority."""
        now, concurrency = self._context.clock.now(), self.provider.settings.concurrency
        if self.draining or self.recorder.doubtful_claims or self.switches.throttled_until > now:
            return 0, 0
        window, busy = self.health.slots(now), self._busy()
        for_bulk = bulk_slots(window)
        if self.health.failing:  # A probe does not wait for the calls that still hang.
            window, for_bulk = min(window + self.calls.count, concurrency), bulk_slots(concurrency)
        slots = min(window, 2 * concurrency - self.recorder.backlog) - busy
        bulk = self.calls.bulk_count + sum(plan.bulk_slots for plan, _ in self._under_way.values())
        return slots, max(0, for_bulk - bulk)

    def _busy(self) -> int:
        """Slots that have a call, or that a claim under way may fill."""
        return self.calls.count + sum(plan.slots for plan, _ in self._under_way.values())

    def _serves(self, lane: Lane) -> bool:
        return self._pump_for(lane) is self

    def _begin(self, slots: int, bulk: int, lanes: dict[str, int]) -> Plan:
        bulk = 0 if all(lane_of(key).urgent for key in lanes) else min(bulk, slots)
        plan = Plan(self.provider, next(self._claims), slots, bulk, lanes, self._share, self._may_draw)
        self._under_way[plan.claim] = plan, time.monotonic()
        self.recorder.open_claims[plan.claim] = 1
        return plan

    async def _run(self, plan: Plan, transaction: Awaitable[Haul]) -> None:
        haul = None
        try:
            haul = await transaction
        finally:
            if any(lane_of(key).campaign_id for key in plan.lanes):
                self._may_draw = haul is not None
            self.end(plan, haul)
            self._give_back(plan, haul or Haul())

    def _give_back(self, plan: Plan, haul: Haul) -> None:
        if (rest := self._lanes.give_back(plan.lanes, haul.visited, haul.rests)) is not None:
            if self._rest_timer:
                self._rest_timer.cancel()
            self._rest_timer = asyncio.get_running_loop().call_later(rest + 0.001, self._main.wake)
        if (wait := min(haul.rests.values(), default=NEVER)) <= _TOKEN_IS_NEAR_MS:
            self._token_comes_at = time.monotonic() + wait / 1000
        if any(since == NEVER and lane_of(key).campaign_id for key, since in haul.visited.items()):
            self._context.expand_campaigns()

    def _news_of_throttling(self) -> int:
        until = self.health.throttled_until
        return until if until > self.switches.throttled_until else 0
