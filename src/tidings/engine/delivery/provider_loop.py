"""Keeps one provider busy.

It claims, over and over, for the slots that are free. An express claim beside it takes only critical work,
which so waits for no bulk claim.
Calls and unrecorded results together never exceed twice `concurrency`, which bounds what a crash repeats.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from enum import IntEnum
from typing import Any

from tidings.engine.content.rendering import Renderer
from tidings.engine.core.wiring import Core
from tidings.engine.delivery.attempt import Attempt
from tidings.engine.delivery.bursts import SLOW_CLAIM
from tidings.engine.delivery.claim import Claimer, ClaimRequest, ClaimResult
from tidings.engine.delivery.lane_reader import NONE_QUEUED, Probe
from tidings.engine.delivery.lanes import SHORTEST_REST, ReadyLanes
from tidings.engine.delivery.meter import Meter
from tidings.engine.delivery.recorder import Recorder
from tidings.engine.delivery.send import InFlightCalls
from tidings.engine.providers.queries import ProviderReport, SharedProviderState
from tidings.engine.runtime.background import BackgroundTask
from tidings.model.category import Priority
from tidings.model.clock import NEVER
from tidings.model.delivery import Lane, lane_of
from tidings.model.message import Fault
from tidings.policy.health import Health, Span
from tidings.policy.share import Share, bulk_slots
from tidings.providers.base import Provider

_TOKEN_IS_NEAR_MS = 2000
_STALE_SECONDS = 5
"""A claim that took longer to arrive, as after a freeze, may be another node's by now."""


_STUCK_SECONDS = 0.5
_SILENT_SECONDS = 1.5
_TOKEN_IS_THERE_MS = 250
_NO_WAIT = Span()
_KEEPS_LAST_SLOT_FROM = 4
"""With fewer slots than this, keeping one for codes would cost other work too much."""


class Readiness(IntEnum):
    """How well a provider could take a lane's work now. The lane goes to the first of the best."""

    READY = 0
    DOUBTED = 1
    """It has just throttled somebody, or is slow to answer."""
    TOKEN_SOON = 2
    LAST_RESORT = 3
    """Its breaker is open, but it would try."""
    BUSY = 4
    """Its next token is far off, or its calls hang in all slots."""
    UNAVAILABLE = 5


class ProviderLoop:
    def __init__(
        self,
        core: Core,
        provider: Provider[Any],
        *,
        renderer: Renderer,
        meter: Meter,
        lanes: ReadyLanes,
        claimer: Claimer,
        claims: Iterator[int],
        loop_for: Callable[[Lane], "ProviderLoop | None"],
    ) -> None:
        self.provider = provider
        self.health = Health(provider.settings.concurrency)
        self.shared_state = SharedProviderState()
        self.draining = False
        name = f"Provider {provider.name}"
        self._main = BackgroundTask(name, self._claim)
        self._express = BackgroundTask(name, self._claim_critical)
        self.recorder = Recorder(core, meter, provider, self._news_of_throttling, self._main.wake)
        self.background_tasks = (self._main, self._express, self.recorder.background)
        self.calls = InFlightCalls(core, renderer, provider, self.health, self.recorder.add, self._main.wake)
        self._core = core
        self._lanes = lanes
        self._claimer = claimer
        self._claims = claims
        self._loop_for = loop_for
        self._under_way: dict[int, tuple[ClaimRequest, float]] = {}
        """By claim, with when it began."""
        self._share = Share()
        self._rate_limited = False
        self._out_of_tokens: dict[Priority, Span] = {}
        self._probe_looks_further = True
        """A campaign's cursor is moved on only once for each probe that is sent."""
        self._last_claimed_at = 0
        self._may_draw = True
        """Not after a claim has failed: a campaign that cannot be expanded must not stop all other work."""
        self._token_comes_at = 0.0
        self._rest_timer: asyncio.TimerHandle | None = None

    @property
    def waits_for_rate(self) -> bool:
        """One of its lanes will get a token within moments."""
        return time.monotonic() < self._token_comes_at + SHORTEST_REST

    def readiness(self, lane: Lane, now: int) -> Readiness:
        health, critical = self.health, lane.priority is Priority.CRITICAL
        if self.shared_state.paused:
            return Readiness.UNAVAILABLE
        stays = lane.pinned and lane.provider == self.provider.name
        if self._is_throttled(now):
            return Readiness.READY if stays and not lane.urgent else Readiness.UNAVAILABLE
        no_token = self._out_of_tokens.get(lane.priority, _NO_WAIT)
        token_in_ms = no_token.end - now if no_token.covers(now) else 0
        if health.failing:
            is_full = self.calls.count >= self.provider.settings.concurrency
            return Readiness.UNAVAILABLE if is_full or token_in_ms else self._readiness_to_probe(lane, now)
        if lane.urgent and (token_in_ms > _TOKEN_IS_NEAR_MS or self._is_stuck(critical=critical)):
            return Readiness.BUSY
        if stays:
            return Readiness.READY
        if lane.urgent and token_in_ms > _TOKEN_IS_THERE_MS:
            return Readiness.TOKEN_SOON
        if critical and not lane.provider:
            silent = self.calls.seconds_without_answer() > _SILENT_SECONDS
            return Readiness.DOUBTED if silent or health.doubt.covers(now) else Readiness.READY
        return Readiness.READY

    def _readiness_to_probe(self, lane: Lane, now: int) -> Readiness:
        health = self.health
        if health.probe_is_due(now):
            may_hang = health.last_fault is Fault.UNKNOWN
            too_risky = lane.priority is Priority.CRITICAL or (lane.urgent and may_hang)
            return (
                Readiness.LAST_RESORT if too_risky and not health.probe_is_overdue(now) else Readiness.READY
            )
        if _passes_breaker(lane) or health.takes_early_probe(now):
            return Readiness.LAST_RESORT
        return Readiness.UNAVAILABLE

    def wake_for(self, lane: Lane) -> None:
        (self._express if self._is_express(lane) else self._main).wake()

    def report(self) -> ProviderReport:
        health = self.health
        return ProviderReport(
            failing=health.failing,
            throttled=health.failing and health.last_fault is Fault.THROTTLED,
            rate_limited=self._rate_limited,
            in_flight=self.calls.count,
            last_error=health.last_error,
        )

    def watch(self, now: int) -> None:
        self.calls.end_overdue()
        self.calls.starter.put_back_stale()
        if self.shared_state.paused or self.shared_state.throttle.covers(now):
            self.calls.starter.put_back_all()
        self.calls.alarms.check_breaker(now)

    def stop_claiming(self) -> None:
        self.draining = True
        self.calls.starter.put_back_all()

    async def settled(self) -> None:
        """Returns once no transaction is under way. One follows every result, until it commits."""
        while running := [background.task for background in self.background_tasks if background.task]:
            await asyncio.wait(running)

    def _end(self, request: ClaimRequest, result: ClaimResult | None) -> None:
        """Without a haul, the transaction failed. It may have committed all the same."""
        _, began = self._under_way.pop(request.claim)
        now = self._core.clock.now()
        self._main.wake()
        if result is None or (
            result.attempts and (self.draining or time.monotonic() - began > _STALE_SECONDS)
        ):
            self.recorder.release(request.claim)
        elif result.attempts:
            self.recorder.open_claims[request.claim] = len(result.attempts)
            self._start(request, result.attempts, now)
        else:
            del self.recorder.open_claims[request.claim]
            if request.probe and request.probe.new_after:
                self.health.found_no_early_probe(now)
        if result and result.shared_state:
            self.shared_state, self._rate_limited = result.shared_state, result.rate_limited
            self._share = result.share or self._share
            waits = result.rate_waits_ms.items()
            self._out_of_tokens = {priority: Span(now, now + wait) for priority, wait in waits if wait}

    def _start(self, request: ClaimRequest, attempts: list[Attempt], now: int) -> None:
        health, only_codes = self.health, all(_passes_breaker(lane_of(key)) for key in request.lanes)
        if health.failing and (request.probe or (only_codes and health.probe_is_due(now))):
            health.probing(request.claim, now, self.provider.settings.timeout.ms)
            self._probe_looks_further = True
        self._last_claimed_at = now
        self.calls.start(attempts)
        if health.is_stopped(now) and not (request.probe or only_codes):  # It stopped during this claim.
            self.calls.starter.put_back_all()

    async def _claim(self) -> bool:
        if request := self._next_probe() if self.health.failing else self._next_claim():
            await self._run(request, self._core.db.write(self._claimer.claim, request))
        elif self._lanes.has_critical():
            self._express.wake()  # It may use slots that other work may not.
        return False

    async def _claim_critical(self) -> bool:
        slots, _ = self._room(critical=True)
        if slots > 0 and (
            lanes := self._lanes.borrow(lambda lane: self._is_express(lane) and self._serves(lane))
        ):
            request = self._begin(min(slots, self._core.db.batch_size // 2), 0, lanes)
            await self._run(request, self._core.db.write_critical(self._claimer.claim, request))
        return False

    def _is_express(self, lane: Lane) -> bool:
        return _passes_breaker(lane) if self.health.failing else lane.priority is Priority.CRITICAL

    def _next_claim(self) -> ClaimRequest | None:
        slots, bulk = self._room(critical=False)
        if slots <= 0:
            return None
        starter, batch_size = self.calls.starter, self._core.db.batch_size
        if starter.renders_slowly:
            bulk = 0 if starter.bulk else min(bulk, SLOW_CLAIM)
        elif len(starter.bulk) > batch_size:
            bulk = 0  # Claiming further ahead would only make the steps small and many.
        lanes = self._lanes.borrow(lambda lane: (bulk > 0 or lane.urgent) and self._serves(lane))
        if not lanes:
            return None
        if not any(lane_of(key).urgent for key in lanes):
            slots = min(slots, bulk)  # The rest stays free for an express claim.
        # What is queued costs twice as much to claim as what is drawn from a cursor.
        most = batch_size // (2 if min(lanes.values()) < NONE_QUEUED else 1)
        return self._begin(min(slots, most), bulk, lanes)

    def _next_probe(self) -> ClaimRequest | None:
        """A probe does not wait for the calls that still hang."""
        health, now = self.health, self._core.clock.now()
        if health.probe_is_due(now):
            probe = Probe(health.failed_probes, looks_further=self._probe_looks_further)
        elif health.takes_early_probe(now):
            probe = Probe(0, new_after=health.probed_at)
        else:
            return None
        if self._room(critical=True)[0] <= (self.provider.settings.concurrency >= _KEEPS_LAST_SLOT_FROM):
            return None
        if not (lanes := self._lanes.borrow(lambda lane: not _passes_breaker(lane) and self._serves(lane))):
            return None
        if probe.looks_further:
            self._probe_looks_further = False
        return self._begin(1, 1, lanes, probe)

    def _room(self, *, critical: bool) -> tuple[int, int]:
        """How many more may be claimed, and how many of normal and low priority."""
        concurrency, recorder = self.provider.settings.concurrency, self.recorder
        if self.draining or recorder.doubtful_claims or self._is_throttled(self._core.clock.now()):
            return 0, 0
        # A call to a throttled room keeps its slot until claims can know of its cooldown.
        window, busy = self.health.window, self._busy() + recorder.throttled_rooms
        if critical:
            return min(concurrency, 2 * concurrency - recorder.backlog) - busy, 0
        slots = min(window, 2 * concurrency - recorder.backlog) - busy
        if concurrency >= _KEEPS_LAST_SLOT_FROM:
            # The last slot is for codes, unless bulk has left `high` no other.
            free = concurrency - busy
            slots = min(slots, free if free == 1 and self.calls.count == self.calls.bulk_count else free - 1)
        bulk = self.calls.bulk_count + sum(request.bulk_slots for request, _ in self._under_way.values())
        return slots, max(0, bulk_slots(window) - bulk)

    def _is_throttled(self, now: int) -> bool:
        return self.shared_state.throttle.covers(now) or self.health.throttle.covers(now)

    def _is_stuck(self, *, critical: bool) -> bool:
        """No slot has come free for a while."""
        most = self.provider.settings.concurrency - (
            not critical and self.calls.count > self.calls.bulk_count
        )
        return self.calls.count >= most and self.calls.seconds_since_last_start() > _STUCK_SECONDS

    def _busy(self) -> int:
        """Slots that have a call, or that a claim under way may fill."""
        return self.calls.count + sum(request.slots for request, _ in self._under_way.values())

    def _serves(self, lane: Lane) -> bool:
        return self._loop_for(lane) is self

    def _begin(
        self, slots: int, bulk: int, lanes: dict[str, int], probe: Probe | None = None
    ) -> ClaimRequest:
        bulk = 0 if all(lane_of(key).urgent for key in lanes) else min(bulk, slots)
        request = ClaimRequest(
            provider=self.provider,
            claim=next(self._claims),
            slots=slots,
            bulk_slots=bulk,
            lanes=lanes,
            share=self._share,
            may_draw=self._may_draw,
            probe=probe,
            unused_tokens=(self.calls.put_back_count, self._last_claimed_at),
        )
        self.calls.put_back_count = 0
        self._under_way[request.claim] = request, time.monotonic()
        self.recorder.open_claims[request.claim] = 1
        return request

    async def _run(self, request: ClaimRequest, transaction: Awaitable[ClaimResult]) -> None:
        result = None
        try:
            result = await transaction
        finally:
            if any(lane_of(key).campaign_id for key in request.lanes):
                self._may_draw = result is not None
            self._end(request, result)
            self._give_back(request, result or ClaimResult())

    def _give_back(self, request: ClaimRequest, result: ClaimResult) -> None:
        # A lane that waits for this provider's rate need not rest if another provider takes it now.
        moved = {
            key: provider_loop
            for key in request.lanes
            if (provider_loop := self._loop_for(lane_of(key))) not in (self, None)
        }
        rests = {key: wait for key, wait in result.rests.items() if key not in moved}
        for key, provider_loop in moved.items():
            if provider_loop:
                provider_loop.wake_for(lane_of(key))
        if (rest := self._lanes.give_back(request.lanes, result.visited, rests)) is not None:
            if self._rest_timer:
                self._rest_timer.cancel()
            self._rest_timer = asyncio.get_running_loop().call_later(rest + 0.001, self._main.wake)
        if (wait := min(result.rests.values(), default=NEVER)) <= _TOKEN_IS_NEAR_MS:
            self._token_comes_at = time.monotonic() + wait / 1000
        if any(since == NEVER and lane_of(key).campaign_id for key, since in result.visited.items()):
            self._core.hooks.wake_expansion()

    def _news_of_throttling(self) -> Span | None:
        own, shared, now = self.health.throttle, self.shared_state.throttle, self._core.clock.now()
        return own if own.covers(now) and not (shared.covers(now) and shared.end >= own.end) else None


def _passes_breaker(lane: Lane) -> bool:
    """An open breaker is only a guess, so a code that has nowhere else to go is tried all the same."""
    return lane.priority is Priority.CRITICAL and not lane.waits_for_probe
