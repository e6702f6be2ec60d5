"""Keeps one provider busy: claims deliveries for its free slots, starts their calls, and claims again.

A claim goes through `_next_claim` (how many, and from which lanes), `_run_claim` (the transaction) and
`_start_calls`. Results go to the `Recorder`. A call that ends, or a result that is recorded, wakes the loop.

Two tasks claim side by side. The main one takes work of any priority. The express one takes only critical
work, which therefore never waits for a bulk claim. While the circuit breaker is open, the main one claims
only probes.

Backpressure: calls and unrecorded results together never exceed twice `concurrency`, which bounds what a
crash repeats.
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
from tidings.engine.delivery.lanes import SHORTEST_REST_SECONDS, ReadyLanes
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

_STALE_CLAIM_SECONDS = 5
"""A claim that took longer, as after a freeze, is released unsent: another node may have taken it over."""
_KEEPS_LAST_SLOT_FROM = 4
"""From this concurrency on, one slot is kept for critical work. Below it, that costs other work too much."""
_STUCK_SECONDS = 0.5
"""A provider counts as stuck if its slots are full and no call has started for this long."""
_SILENT_SECONDS = 1.5
"""A provider counts as slow if it has calls in flight and has answered none for this long."""
_NEGLIGIBLE_TOKEN_WAIT_MS = 250
"""Urgent work waits this long for a provider's rate before it prefers another provider."""
_TOKEN_IS_NEAR_MS = 2000
"""A longer wait for the rate makes a provider `BUSY` for urgent work, and lets the worker count as idle."""
_NO_WAIT = Span()


class Readiness(IntEnum):
    """How well a provider could take a lane's work now. Lower is better; ties go by failover order."""

    READY = 0
    DOUBTED = 1
    """It has just throttled somebody, or is slow to answer."""
    TOKEN_SOON = 2
    """Its rate is used up, but the next token is near."""
    LAST_RESORT = 3
    """Its circuit breaker is open, but it would try the call."""
    BUSY = 4
    """Its rate's next token is far off, or calls hang in all of its slots."""
    UNAVAILABLE = 5


class ProviderLoop:
    """Claims work for one provider, and owns its calls, its recorder and its circuit breaker.

    `claim_tokens` yields a new token for each claim. `loop_for` says which provider's loop serves a lane now.
    """

    def __init__(
        self,
        core: Core,
        provider: Provider[Any],
        *,
        renderer: Renderer,
        meter: Meter,
        lanes: ReadyLanes,
        claimer: Claimer,
        claim_tokens: Iterator[int],
        loop_for: Callable[[Lane], "ProviderLoop | None"],
    ) -> None:
        self.provider = provider
        self.health = Health(provider.settings.concurrency)
        self.shared_state = SharedProviderState()
        """What all nodes know of the provider, such as a pause, as of the last poll or claim."""
        self.draining = False
        """Set once the worker is stopping. Nothing more is claimed."""
        name = f"Provider {provider.name}"
        self._main = BackgroundTask(name, self._claim)
        self._express = BackgroundTask(name, self._claim_critical)
        self.recorder = Recorder(core, meter, provider, self._unshared_throttle, self._main.wake)
        self.background_tasks = (self._main, self._express, self.recorder.background)
        self.calls = InFlightCalls(core, renderer, provider, self.health, self.recorder.add, self._main.wake)
        self._core = core
        self._lanes = lanes
        self._claimer = claimer
        self._claim_tokens = claim_tokens
        self._loop_for = loop_for
        self._under_way: dict[int, tuple[ClaimRequest, float]] = {}
        """The claims whose transactions are running, by token, each with the time at which it began."""
        self._share = Share()
        self._rate_limited = False
        self._out_of_tokens: dict[Priority, Span] = {}
        """For each priority, the wait until the provider's rate has a token again."""
        self._probe_looks_further = True
        """Whether the next probe may advance a campaign's cursor. It may do so once for each probe sent."""
        self._last_claimed_at = 0
        self._may_draw = True
        """False after a claim with a campaign has failed, so that a broken campaign stops no other work."""
        self._token_comes_at = 0.0
        self._rest_timer: asyncio.TimerHandle | None = None

    def wake_for(self, lane: Lane) -> None:
        """Wakes the task that claims from this lane."""
        (self._express if self._is_express(lane) else self._main).wake()

    def readiness(self, lane: Lane, now: int) -> Readiness:
        """Rates how well this provider could take a lane's work now. The dispatcher picks the best."""
        health, critical = self.health, lane.priority is Priority.CRITICAL
        if self.shared_state.paused:
            return Readiness.UNAVAILABLE
        pinned_here = lane.pinned and lane.provider == self.provider.name
        if self._is_throttled(now):
            return Readiness.READY if pinned_here and not lane.urgent else Readiness.UNAVAILABLE
        no_token = self._out_of_tokens.get(lane.priority, _NO_WAIT)
        token_in_ms = no_token.end - now if no_token.covers(now) else 0
        if health.failing:
            is_full = self.calls.count >= self.provider.settings.concurrency
            return Readiness.UNAVAILABLE if is_full or token_in_ms else self._readiness_to_probe(lane, now)
        if lane.urgent and (token_in_ms > _TOKEN_IS_NEAR_MS or self._is_stuck(critical=critical)):
            return Readiness.BUSY
        if pinned_here:
            return Readiness.READY
        if lane.urgent and token_in_ms > _NEGLIGIBLE_TOKEN_WAIT_MS:
            return Readiness.TOKEN_SOON
        if critical and not lane.provider:
            silent = self.calls.seconds_without_answer() > _SILENT_SECONDS
            return Readiness.DOUBTED if silent or health.doubt.covers(now) else Readiness.READY
        return Readiness.READY

    @property
    def waits_for_rate(self) -> bool:
        """Whether one of its lanes waits only for a rate's next token, which comes within moments."""
        return time.monotonic() < self._token_comes_at + SHORTEST_REST_SECONDS

    def report(self) -> ProviderReport:
        """Returns the provider's state on this node, which the heartbeat publishes."""
        health = self.health
        return ProviderReport(
            failing=health.failing,
            throttled=health.failing and health.last_fault is Fault.THROTTLED,
            rate_limited=self._rate_limited,
            in_flight=self.calls.count,
            last_error=health.last_error,
        )

    def on_poll(self, now: int) -> None:
        """Cancels overdue calls, and puts back attempts that must no longer start. Runs after each poll."""
        self.calls.end_overdue()
        self.calls.starter.put_back_stale()
        if self.shared_state.paused or self.shared_state.throttle.covers(now):
            self.calls.starter.put_back_all()
        self.calls.alarms.check_breaker(now)

    def stop_claiming(self) -> None:
        """Claims nothing more, and puts back the attempts that have not started. Calls in flight go on."""
        self.draining = True
        self.calls.starter.put_back_all()

    async def settled(self) -> None:
        """Waits until no claim is under way and every result so far is committed."""
        while running := [background.task for background in self.background_tasks if background.task]:
            await asyncio.wait(running)

    async def _claim(self) -> bool:
        """Makes one claim. It returns False, for no more work, since `_end_claim` wakes the task again."""
        if request := self._next_probe() if self.health.failing else self._next_claim():
            await self._run_claim(request, self._core.db.write(self._claimer.claim, request))
        elif self._lanes.has_critical():
            self._express.wake()  # It may use slots that other work may not.
        return False

    async def _claim_critical(self) -> bool:
        """Makes one claim for the express task, in a transaction that goes before other writes."""
        slots, _ = self._free_slots(critical=True)
        if slots > 0 and (
            lanes := self._lanes.borrow(lambda lane: self._is_express(lane) and self._serves(lane))
        ):
            request = self._begin_claim(min(slots, self._core.db.batch_size // 2), 0, lanes)
            await self._run_claim(request, self._core.db.write_critical(self._claimer.claim, request))
        return False

    def _next_claim(self) -> ClaimRequest | None:
        """Begins a claim for the free slots. Returns None if there is no slot, or no lane has work."""
        slots, bulk = self._free_slots(critical=False)
        if slots <= 0:
            return None
        starter, batch_size = self.calls.starter, self._core.db.batch_size
        if starter.renders_slowly:
            bulk = 0 if starter.bulk else min(bulk, SLOW_CLAIM)
        elif len(starter.bulk) > batch_size:
            bulk = 0  # Claiming further ahead would only make the claims small and many.
        lanes = self._lanes.borrow(lambda lane: (bulk > 0 or lane.urgent) and self._serves(lane))
        if not lanes:
            return None
        if not any(lane_of(key).urgent for key in lanes):
            slots = min(slots, bulk)  # The rest stays free for an express claim.
        # A queued delivery costs twice as much to claim as one drawn from a campaign's cursor.
        most = batch_size // (2 if min(lanes.values()) < NONE_QUEUED else 1)
        return self._begin_claim(min(slots, most), bulk, lanes)

    def _next_probe(self) -> ClaimRequest | None:
        """Begins a claim for one probe, if one is due. It does not wait for the calls that still hang."""
        health, now = self.health, self._core.clock.now()
        if health.probe_is_due(now):
            probe = Probe(health.failed_probes, looks_further=self._probe_looks_further)
        elif health.takes_early_probe(now):
            probe = Probe(0, new_after=health.probed_at)
        else:
            return None
        slots, _ = self._free_slots(critical=True)
        kept_for_critical = 1 if self.provider.settings.concurrency >= _KEEPS_LAST_SLOT_FROM else 0
        if slots <= kept_for_critical:
            return None
        if not (lanes := self._lanes.borrow(lambda lane: not _passes_breaker(lane) and self._serves(lane))):
            return None
        if probe.looks_further:
            self._probe_looks_further = False
        return self._begin_claim(1, 1, lanes, probe)

    def _begin_claim(
        self, slots: int, bulk: int, lanes: dict[str, int], probe: Probe | None = None
    ) -> ClaimRequest:
        """Builds a claim's request, and reserves its slots until `_end_claim`."""
        bulk = 0 if all(lane_of(key).urgent for key in lanes) else min(bulk, slots)
        request = ClaimRequest(
            provider=self.provider,
            claim=next(self._claim_tokens),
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

    async def _run_claim(self, request: ClaimRequest, transaction: Awaitable[ClaimResult]) -> None:
        """Awaits a claim's transaction. However that ends, it ends the claim and returns its lanes."""
        result = None
        try:
            result = await transaction
        finally:
            if any(lane_of(key).campaign_id for key in request.lanes):
                self._may_draw = result is not None
            self._end_claim(request, result)
            self._return_lanes(request, result or ClaimResult())

    def _end_claim(self, request: ClaimRequest, result: ClaimResult | None) -> None:
        """Starts the claimed calls, and notes what the claim read about the provider and its rate.

        `result` is None if the transaction failed. The claim is then released, since it may still have
        committed. It is also released if it is stale, or if the worker has begun to stop.
        """
        _, began = self._under_way.pop(request.claim)
        now = self._core.clock.now()
        self._main.wake()
        if result is None or (
            result.attempts and (self.draining or time.monotonic() - began > _STALE_CLAIM_SECONDS)
        ):
            self.recorder.release(request.claim)
        elif result.attempts:
            self.recorder.open_claims[request.claim] = len(result.attempts)
            self._start_calls(request, result.attempts, now)
        else:
            del self.recorder.open_claims[request.claim]
            if request.probe and request.probe.new_after:
                self.health.found_no_early_probe(now)
        if result and result.shared_state:
            self.shared_state, self._rate_limited = result.shared_state, result.rate_limited
            self._share = result.share or self._share
            waits = result.rate_waits_ms.items()
            self._out_of_tokens = {priority: Span(now, now + wait) for priority, wait in waits if wait}

    def _start_calls(self, request: ClaimRequest, attempts: list[Attempt], now: int) -> None:
        """Starts the calls of a claim, and tells the circuit breaker if they are its probe."""
        health, only_critical = self.health, all(_passes_breaker(lane_of(key)) for key in request.lanes)
        if health.failing and (request.probe or (only_critical and health.probe_is_due(now))):
            health.probing(request.claim, now, self.provider.settings.timeout.ms)
            self._probe_looks_further = True
        self._last_claimed_at = now
        self.calls.start(attempts)
        if health.is_stopped(now) and not (request.probe or only_critical):
            # The circuit breaker opened, or a throttle began, while this claim was under way.
            self.calls.starter.put_back_all()

    def _return_lanes(self, request: ClaimRequest, result: ClaimResult) -> None:
        """Returns the lanes that a claim borrowed, and wakes whoever must go on with them.

        That is another provider's loop, this loop once a lane has rested, or the expansion of a campaign
        whose lane has run dry.
        """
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

    def _free_slots(self, *, critical: bool) -> tuple[int, int]:
        """Returns how many more deliveries may be claimed, and the most that may be bulk."""
        concurrency, recorder = self.provider.settings.concurrency, self.recorder
        if self.draining or recorder.claims_to_release or self._is_throttled(self._core.clock.now()):
            return 0, 0
        # A call to a throttled chat room keeps its slot until its cooldown is stored, where claims see it.
        window, busy = self.health.window, self._busy_slots() + recorder.throttled_rooms
        backpressure_limit = 2 * concurrency - recorder.backlog
        if critical:  # It ignores `window`, the concurrency that is left after throttling.
            return min(concurrency, backpressure_limit) - busy, 0
        slots = min(window, backpressure_limit) - busy
        if concurrency >= _KEEPS_LAST_SLOT_FROM:
            # The last slot is kept for critical work. `high` may have it only if every call is bulk.
            free = concurrency - busy
            slots = min(slots, free if free == 1 and self.calls.count == self.calls.bulk_count else free - 1)
        bulk = self.calls.bulk_count + sum(request.bulk_slots for request, _ in self._under_way.values())
        return slots, max(0, bulk_slots(window) - bulk)

    def _busy_slots(self) -> int:
        """Counts the slots that have a call, or that a claim under way may fill."""
        return self.calls.count + sum(request.slots for request, _ in self._under_way.values())

    def _serves(self, lane: Lane) -> bool:
        return self._loop_for(lane) is self

    def _is_express(self, lane: Lane) -> bool:
        """Whether the express task claims from this lane."""
        return _passes_breaker(lane) if self.health.failing else lane.priority is Priority.CRITICAL

    def _readiness_to_probe(self, lane: Lane, now: int) -> Readiness:
        """Rates a provider whose circuit breaker is open, for which the lane's next call would be a probe.

        Critical work is the last choice for a probe. So is all urgent work if the call may hang.
        """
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

    def _is_stuck(self, *, critical: bool) -> bool:
        """Whether all the slots that such work may use are full, and none has come free for a while."""
        most = self.provider.settings.concurrency - (
            not critical and self.calls.count > self.calls.bulk_count
        )
        return self.calls.count >= most and self.calls.seconds_since_last_start() > _STUCK_SECONDS

    def _is_throttled(self, now: int) -> bool:
        return self.shared_state.throttle.covers(now) or self.health.throttle.covers(now)

    def _unshared_throttle(self) -> Span | None:
        """Returns the provider's throttle if this node knows of it and the other nodes do not yet."""
        own, shared, now = self.health.throttle, self.shared_state.throttle, self._core.clock.now()
        return own if own.covers(now) and not (shared.covers(now) and shared.end >= own.end) else None


def _passes_breaker(lane: Lane) -> bool:
    """Whether a lane's work may be tried although the circuit breaker is open.

    An open breaker is only a guess, so critical work that has nowhere else to go is tried all the same.
    """
    return lane.priority is Priority.CRITICAL and not lane.waits_for_probe
