"""The half of a node that delivers: the dispatcher, the duties, and the ticks that drive them.

Work accepted by this process starts at once. A survey of the database, ten times a second, finds all else.
"""

import asyncio
import itertools
import logging
from collections.abc import Iterable
from contextlib import suppress

from tidings.engine.campaigns.expansion import Expansion
from tidings.engine.campaigns.jobs import ClearCanceled, ExpandCampaigns, FoldCounts
from tidings.engine.content.catalog import Catalog
from tidings.engine.core.wiring import Core
from tidings.engine.delivery.claim import Claimer
from tidings.engine.delivery.dispatcher import Dispatcher
from tidings.engine.delivery.gate import Gate
from tidings.engine.delivery.jobs import GiveUpUnserved
from tidings.engine.delivery.meter import Meter
from tidings.engine.delivery.provider_loop import ProviderLoop
from tidings.engine.digests.jobs import CloseDigests
from tidings.engine.holds.guard import HoldGuard
from tidings.engine.holds.jobs import FollowHold
from tidings.engine.inbox.jobs import PruneInboxes
from tidings.engine.node import queries as node_queries
from tidings.engine.node.heartbeat import BEAT_SECONDS, Heartbeat
from tidings.engine.operations.jobs import ReportThroughput
from tidings.engine.outbox.jobs import AcceptEnqueued
from tidings.engine.privacy.jobs import EraseSensitiveData, FinishErasures
from tidings.engine.privacy.key_hashing import HashPlainKeys
from tidings.engine.providers import queries as provider_queries
from tidings.engine.providers.queries import ProviderReport, SharedProviderState
from tidings.engine.receipts.jobs import RetryUnmatchedReceipts
from tidings.engine.retention.jobs import ApplyRetention
from tidings.engine.runtime.background import BackgroundTask
from tidings.engine.runtime.jobs import Job
from tidings.engine.scheduling.jobs import EndExpired, ReleaseDue
from tidings.engine.steps.jobs import ReviewSteps
from tidings.model.errors import UnavailableError
from tidings.store import queue
from tidings.store.database import Transaction

log = logging.getLogger("tidings")

_POLL_SECONDS = 0.1
_TICKS_BETWEEN_FULL_POLLS = 5
"""The others ask only the duties that a message waits for, which keeps an idle node cheap."""
_DATABASE_SECONDS = 10
"""How long a stop waits, after the last call has ended, for a lost database to take the results."""
_LAST_STEP_SECONDS = 2


class Worker:
    def __init__(self, core: Core, catalog: Catalog, guard: HoldGuard, meter: Meter) -> None:
        self._guard = guard
        self._core = core
        self.heartbeat = Heartbeat(core, self._report, self._holds)
        node, expansion = self.heartbeat.node, Expansion(core, catalog)
        claimer = Claimer(core, Gate(core, catalog, meter.caps), expansion, guard)
        self.dispatcher = Dispatcher(core, node, claimer, catalog.renderer, meter)
        expanding = ExpandCampaigns(core, expansion, self.dispatcher.campaign_lanes)
        self._prompt: list[Job] = [
            FollowHold(core, guard),
            ReleaseDue(core, catalog),
            ReviewSteps(core, catalog),
            expanding,
            FoldCounts(core),
            AcceptEnqueued(core, catalog),
            ReportThroughput(core, meter, node),
        ]
        unhurried: list[Job] = [
            EndExpired(core),
            GiveUpUnserved(core, self.dispatcher, guard),
            ClearCanceled(core),
            EraseSensitiveData(core),
            PruneInboxes(core),
            CloseDigests(core, catalog),
            RetryUnmatchedReceipts(core),
            ApplyRetention(core),
            FinishErasures(core),
            HashPlainKeys(core),
        ]
        self._jobs = {job: BackgroundTask(type(job).__name__, job.run) for job in self._prompt + unhurried}
        self._ticks = itertools.count()
        self.wake_expansion = self._jobs[expanding].wake
        self._periodic = {
            BackgroundTask("The survey", self._tick): _POLL_SECONDS,
            BackgroundTask("The heartbeat", self.heartbeat.beat): BEAT_SECONDS,
            BackgroundTask("Tidying", self._tidy): 1.0,
        }
        if core.db.dialect == "postgres":
            self._periodic[BackgroundTask("Breaking frozen locks", self.heartbeat.break_frozen_locks)] = (
                BEAT_SECONDS
            )
        self._timers: list[asyncio.Task[None]] = []
        self._polling = asyncio.Lock()

    async def start(self) -> None:
        await self._guard.refresh()
        await self.heartbeat.join()

        self._timers = [asyncio.create_task(_every(pause, each)) for each, pause in self._periodic.items()]

    def stop_claiming(self) -> None:
        for provider_loop in self.dispatcher.provider_loops.values():
            provider_loop.stop_claiming()

    async def stop(self) -> None:
        """Finishes the calls in flight and records them, so that nothing is repeated."""
        provider_loops = self.dispatcher.provider_loops.values()
        self.stop_claiming()
        await asyncio.gather(
            *(each.stop(_DATABASE_SECONDS) for each in self._jobs.values()), *map(_drain, provider_loops)
        )
        for timer in self._timers:  # Only now, or another node would take over the calls that it waits for.
            timer.cancel()
        await asyncio.gather(
            *(each.stop(_LAST_STEP_SECONDS) for each in (*self._periodic, *self._background_tasks()))
        )
        with suppress(UnavailableError, TimeoutError):
            await asyncio.wait_for(self.heartbeat.leave(), _LAST_STEP_SECONDS)

    async def until_idle(self) -> None:
        """Returns once nothing is in flight, and nothing can be done until time passes."""
        provider_loops = self.dispatcher.provider_loops.values()
        await self._core.routing.fleet.refresh(self._core.db, self._core.clock)
        while True:
            calls_before = sum(provider_loop.calls.total for provider_loop in provider_loops)
            was_busy = self._busy()
            self.dispatcher.lanes.end_rests()
            found_work = await self._poll(self._jobs)
            await self._quiet()
            if (
                was_busy
                or found_work
                or calls_before != sum(provider_loop.calls.total for provider_loop in provider_loops)
            ):
                continue
            if self._core.clock.runs and any(
                provider_loop.waits_for_rate for provider_loop in provider_loops
            ):
                await asyncio.sleep(_POLL_SECONDS)
            elif not await self._poll(self._jobs):  # Screening may have left something to count or to erase.
                await self._quiet()
                await self._core.db.write(
                    node_queries.beat, self.heartbeat.node, self._report(), self._core.routing.fleet.own
                )
                return

    def _background_tasks(self) -> list[BackgroundTask]:
        of_loops = (
            each
            for provider_loop in self.dispatcher.provider_loops.values()
            for each in provider_loop.background_tasks
        )
        return [*self._jobs.values(), *of_loops, self.heartbeat.recovery]

    def _busy(self) -> bool:
        calling = any(provider_loop.calls.count for provider_loop in self.dispatcher.provider_loops.values())
        return calling or any(background.task for background in self._background_tasks())

    async def _quiet(self) -> None:
        while self._busy():
            await asyncio.gather(
                *(provider_loop.calls.finished() for provider_loop in self.dispatcher.provider_loops.values())
            )
            if running := [background.task for background in self._background_tasks() if background.task]:
                await asyncio.wait(running, timeout=_POLL_SECONDS)
            for background in self._background_tasks():
                if background.error and not isinstance(background.error, UnavailableError):
                    raise background.error

    async def _tick(self) -> bool:
        await self._poll(self._prompt if next(self._ticks) % _TICKS_BETWEEN_FULL_POLLS else self._jobs)
        return False

    async def _poll(self, jobs: Iterable[Job]) -> bool:
        """Returns whether a duty has work."""
        async with self._polling:  # An older survey must not overwrite a newer one.
            now = self._core.clock.now()
            lanes, shared_state, pending = await self._core.db.read(self._look, jobs, now)
        self.dispatcher.take_poll(lanes, shared_state)
        for job in pending:
            self._jobs[job].wake()
        return bool(pending)

    async def _look(
        self, tx: Transaction, jobs: Iterable[Job], now: int
    ) -> tuple[dict[str, int], dict[str, SharedProviderState], list[Job]]:
        pending = [job for job in jobs if self._jobs[job].task or await job.pending(tx, now)]
        return await queue.ready_lanes(tx), await provider_queries.shared_states(tx), pending

    async def _tidy(self) -> bool:
        await self._core.db.tidy()
        return False

    def _report(self) -> dict[str, ProviderReport]:
        return {
            name: provider_loop.report() for name, provider_loop in self.dispatcher.provider_loops.items()
        }

    def _holds(self, claim: int) -> bool:
        return any(
            claim in provider_loop.recorder.open_claims
            for provider_loop in self.dispatcher.provider_loops.values()
        )


async def _drain(provider_loop: ProviderLoop) -> None:
    with suppress(TimeoutError):  # A call that overruns must not keep the process alive.
        await asyncio.wait_for(provider_loop.calls.finished(), provider_loop.calls.longest_seconds)
    with suppress(TimeoutError):
        await asyncio.wait_for(provider_loop.settled(), _DATABASE_SECONDS)
    if provider_loop.recorder.open_claims:
        log.error(
            "Stopping with calls to %s that are not recorded. They may be repeated.",
            provider_loop.provider.name,
        )


async def _every(seconds: float, background: BackgroundTask) -> None:
    while True:
        background.wake()
        await asyncio.sleep(seconds)
