"""Records one provider's results in batches. They are kept until they have surely committed."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from tidings.engine.context import Context
from tidings.engine.dispatch.jobs import Result
from tidings.engine.dispatch.recovery import release_unsent, settle_apart
from tidings.engine.dispatch.settling import settle
from tidings.engine.routine import Routine
from tidings.model.errors import UnavailableError
from tidings.model.message import Failure
from tidings.policy.failures import is_room_throttle
from tidings.policy.health import Span
from tidings.providers.base import Provider
from tidings.store import nodes
from tidings.store.database import Transaction

_LINGER_SECONDS = 0.015
"""Under load, a few results wait this long for more, since one large commit costs less than many small."""


class Recorder:
    """`throttle` gives the wait that other nodes have yet to learn of, if there is one."""

    def __init__(
        self,
        context: Context,
        provider: Provider[Any],
        throttle: Callable[[], Span | None],
        on_recorded: Callable[[], None],
    ) -> None:
        self.routine = Routine(f"Provider {provider.name}", self._record)
        self.open_claims: Counter[int] = Counter()
        """Each with how many results it awaits: one while it is under way, or awaits its release."""
        self.doubtful_claims: list[int] = []
        self.throttled_rooms = 0
        """How many unrecorded results say that a room is throttled."""
        self._context = context
        self._provider = provider
        self._throttle = throttle
        self._on_recorded = on_recorded
        self._results: list[Result] = []
        self._settling = 0
        self._worth_recording = max(1, min(context.db.batch_size, provider.settings.concurrency // 2))
        self._recorded_at = 0.0
        self._lingered = asyncio.Event()

    @property
    def backlog(self) -> int:
        return self._settling + len(self._results)

    def add(self, result: Result) -> None:
        self._results.append(result)
        if type(result.outcome) is Failure and is_room_throttle(result.outcome):
            self.throttled_rooms += 1
        waiting = len(self._results)
        if waiting == 1:
            self.routine.wake()
        if waiting == self._worth_recording:
            self._lingered.set()

    def release(self, claim: int) -> None:
        """For a claim that may have committed, and for which no call was made."""
        self.doubtful_claims.append(claim)
        self.routine.wake()

    async def _record(self) -> bool:
        if not (self._results or self.doubtful_claims):
            return False
        await self._linger()
        size = self._context.db.batch_size
        results, self._results = self._results[:size], self._results[size:]
        doubtful, self.doubtful_claims = self.doubtful_claims, []
        self._settling = len(results)
        try:
            apart = not isinstance(self.routine.error, UnavailableError | None)
            if apart:
                await settle_apart(self._context, self._provider, results)
            await self._context.db.write(self._settle, [] if apart else results, doubtful, self._throttle())
        except Exception:
            self._results[:0] = results
            self.doubtful_claims += doubtful
            raise
        finally:
            self._settling = 0
        self._context.meter.record(self._provider.name, results)
        self.open_claims -= Counter([result.job.claim for result in results] + doubtful)
        if self.throttled_rooms:
            left = (each.outcome for each in self._results)
            self.throttled_rooms = sum(type(each) is Failure and is_room_throttle(each) for each in left)
        self._on_recorded()
        return True

    async def _linger(self) -> None:
        early = self._recorded_at + _LINGER_SECONDS - time.monotonic()
        if early > 0 and len(self._results) < self._worth_recording:
            self._lingered.clear()
            timer = asyncio.get_running_loop().call_later(early, self._lingered.set)
            await self._lingered.wait()
            timer.cancel()
        self._recorded_at = time.monotonic()

    async def _settle(
        self, tx: Transaction, results: list[Result], doubtful: list[int], throttle: Span | None
    ) -> None:
        context = self._context
        if results:
            await settle(tx, context, self._provider, results)
            if throttle:
                await nodes.throttle(tx, self._provider.name, throttle)
        for unsent in doubtful:
            await release_unsent(tx, context, unsent)
