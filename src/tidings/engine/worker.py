"""The half of a node that delivers: the dispatcher, the duties, and the ticks that drive them.

Work accepted by this process starts at once. A survey of the database, ten times a second, finds all else.
"""

import asyncio
import itertools
import logging
from collections.abc import Iterable
from contextlib import suppress

from tidings.engine.context import Context
from tidings.engine.dispatch.dispatcher import Dispatcher
from tidings.engine.dispatch.pump import Pump
from tidings.engine.duties.base import Duty
from tidings.engine.duties.clearing import Clearing
from tidings.engine.duties.counting import Counting
from tidings.engine.duties.digesting import Digesting
from tidings.engine.duties.erasing import Erasing
from tidings.engine.duties.expanding import Expanding
from tidings.engine.duties.expiring import Expiring
from tidings.engine.duties.following_hold import FollowingHold
from tidings.engine.duties.forgetting import Forgetting
from tidings.engine.duties.giving_up import GivingUp
from tidings.engine.duties.key_hashing import KeyHashing
from tidings.engine.duties.outbox import Outbox
from tidings.engine.duties.parked import Parked
from tidings.engine.duties.pulsing import Pulsing
from tidings.engine.duties.releasing import Releasing
from tidings.engine.duties.retaining import Retaining
from tidings.engine.duties.stepping import Stepping
from tidings.engine.duties.trimming import Trimming
from tidings.engine.membership import BEAT_SECONDS, Membership
from tidings.engine.routine import Routine
from tidings.model.errors import UnavailableError
from tidings.store import nodes, queue
from tidings.store.database import Transaction
from tidings.store.nodes import ProviderReport, Switches

log = logging.getLogger("tidings")

_SURVEY_SECONDS = 0.1
_TICKS_BETWEEN_FULL_SURVEYS = 5
"""The others ask only the duties that a message waits for, which keeps an idle node cheap."""
_DATABASE_SECONDS = 10
"""How long a stop waits, after the last call has ended, for a lost database to take the results."""
_LAST_STEP_SECONDS = 2


class Worker:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.membership = Membership(context, self._report, self._holds)
        self.dispatcher = Dispatcher(context, self.membership.node)
        expanding = Expanding(context, self.dispatcher)
        self._prompt: list[Duty] = [
            FollowingHold(context),
            Releasing(context),
            Stepping(context),
            expanding,
            Counting(context),
            Outbox(context),
            Pulsing(context, self.membership.node),
        ]
        unhurried: list[Duty] = [
            Expiring(context),
            GivingUp(context, self.dispatcher),
            Clearing(context),
            Erasing(context),
            Trimming(context),
            Digesting(context),
            Parked(context),
            Retaining(context),
            Forgetting(context),
            KeyHashing(context),
        ]
        self._duties = {duty: Routine(type(duty).__name__, duty.run) for duty in self._prompt + unhurried}
        self._ticks = itertools.count()
        self._expand = self._duties[expanding].wake
        self._periodic = {
            Routine("The survey", self._tick): _SURVEY_SECONDS,
            Routine("The heartbeat", self.membership.beat): BEAT_SECONDS,
            Routine("Tidying", self._tidy): 1.0,
        }
        if context.db.dialect == "postgres":
            self._periodic[Routine("Breaking frozen locks", self.membership.break_frozen_locks)] = (
                BEAT_SECONDS
            )
        self._timers: list[asyncio.Task[None]] = []
        self._surveying = asyncio.Lock()

    async def start(self) -> None:
        await FollowingHold(self._context).run()
        await self.membership.join()
        self._context.ledger.on_ready = self.dispatcher.mark_ready
        self._context.expand_campaigns = self._expand
        self._context.handovers = self.dispatcher.handovers
        self._timers = [asyncio.create_task(_every(pause, each)) for each, pause in self._periodic.items()]

    def stop_claiming(self) -> None:
        for pump in self.dispatcher.pumps.values():
            pump.stop_claiming()

    async def stop(self) -> None:
        """Finishes the calls in flight and records them, so that nothing is repeated."""
        pumps = self.dispatcher.pumps.values()
        self.stop_claiming()
        await asyncio.gather(
            *(each.stop(_DATABASE_SECONDS) for each in self._duties.values()), *map(_drain, pumps)
        )
        for timer in self._timers:  # Only now, or another node would take over the calls that it waits for.
            timer.cancel()
        await asyncio.gather(
            *(each.stop(_LAST_STEP_SECONDS) for each in (*self._periodic, *self._routines()))
        )
        with suppress(UnavailableError, TimeoutError):
            await asyncio.wait_for(self.membership.leave(), _LAST_STEP_SECONDS)

    async def until_idle(self) -> None:
        """Returns once nothing is in flight, and nothing can be done until time passes."""
        pumps = self.dispatcher.pumps.values()
        await self._context.look_at_fleet()
        while True:
            calls_before = sum(pump.calls.total for pump in pumps)
            was_busy = self._busy()
            self.dispatcher.lanes.end_rests()
            found_duty = await self._survey(self._duties)
            await self._quiet()
            if was_busy or found_duty or calls_before != sum(pump.calls.total for pump in pumps):
                continue
            if self._context.clock.runs and any(pump.waits_for_rate for pump in pumps):
                await asyncio.sleep(_SURVEY_SECONDS)
            elif not await self._survey(
                self._duties
            ):  # Screening may have left something to count or to erase.
                await self._quiet()
                await self._context.db.write(
                    nodes.beat, self.membership.node, self._report(), self._context.routing.fleet.own
                )
                return

    def _routines(self) -> list[Routine]:
        of_pumps = (each for pump in self.dispatcher.pumps.values() for each in pump.routines)
        return [*self._duties.values(), *of_pumps, self.membership.recovery]

    def _busy(self) -> bool:
        calling = any(pump.calls.count for pump in self.dispatcher.pumps.values())
        return calling or any(routine.task for routine in self._routines())

    async def _quiet(self) -> None:
        while self._busy():
            await asyncio.gather(*(pump.calls.finished() for pump in self.dispatcher.pumps.values()))
            if running := [routine.task for routine in self._routines() if routine.task]:
                await asyncio.wait(running, timeout=_SURVEY_SECONDS)
            for routine in self._routines():
                if routine.error and not isinstance(routine.error, UnavailableError):
                    raise routine.error

    async def _tick(self) -> bool:
        await self._survey(self._prompt if next(self._ticks) % _TICKS_BETWEEN_FULL_SURVEYS else self._duties)
        return False

    async def _survey(self, duties: Iterable[Duty]) -> bool:
        """Returns whether a duty has work."""
        async with self._surveying:  # An older survey must not overwrite a newer one.
            now = self._context.clock.now()
            lanes, switches, pending = await self._context.db.read(self._look, duties, now)
        self.dispatcher.take_survey(lanes, switches)
        for duty in pending:
            self._duties[duty].wake()
        return bool(pending)

    async def _look(
        self, tx: Transaction, duties: Iterable[Duty], now: int
    ) -> tuple[dict[str, int], dict[str, Switches], list[Duty]]:
        pending = [duty for duty in duties if self._duties[duty].task or await duty.pending(tx, now)]
        return await queue.ready_lanes(tx), await nodes.switches(tx), pending

    async def _tidy(self) -> bool:
        await self._context.db.tidy()
        return False

    def _report(self) -> dict[str, ProviderReport]:
        return {name: pump.report() for name, pump in self.dispatcher.pumps.items()}

    def _holds(self, claim: int) -> bool:
        return any(claim in pump.recorder.open_claims for pump in self.dispatcher.pumps.values())


async def _drain(pump: Pump) -> None:
    with suppress(TimeoutError):  # A call that overruns must not keep the process alive.
        await asyncio.wait_for(pump.calls.finished(), pump.calls.longest_seconds)
    with suppress(TimeoutError):
        await asyncio.wait_for(pump.settled(), _DATABASE_SECONDS)
    if pump.recorder.open_claims:
        log.error(
            "Stopping with calls to %s that are not recorded. They may be repeated.", pump.provider.name
        )


async def _every(seconds: float, routine: Routine) -> None:
    while True:
        routine.wake()
        await asyncio.sleep(seconds)
