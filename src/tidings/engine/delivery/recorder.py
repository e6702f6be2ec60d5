"""Records one provider's results in batches. They are kept until they have surely committed."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from tidings.engine.core.wiring import Core
from tidings.engine.delivery.attempt import AttemptResult
from tidings.engine.delivery.meter import Meter
from tidings.engine.delivery.recovery import release_unsent, settle_apart
from tidings.engine.delivery.settle import settle
from tidings.engine.providers import queries as provider_queries
from tidings.engine.runtime.background import BackgroundTask
from tidings.model.errors import UnavailableError
from tidings.model.message import Failure
from tidings.policy.failures import is_room_throttle
from tidings.policy.health import Span
from tidings.providers.base import Provider
from tidings.store.database import Transaction

_LINGER_SECONDS = 0.015
"""Under load, a few results wait this long for more, since one large commit costs less than many small."""


class Recorder:
    """`throttle` gives the wait that other nodes have yet to learn of, if there is one."""

    def __init__(
        self,
        core: Core,
        meter: Meter,
        provider: Provider[Any],
        throttle: Callable[[], Span | None],
        on_recorded: Callable[[], None],
    ) -> None:
        self.background = BackgroundTask(f"Provider {provider.name}", self._record)
        self.open_claims: Counter[int] = Counter()
        """Each with how many results it awaits: one while it is under way, or awaits its release."""
        self.doubtful_claims: list[int] = []
        self.throttled_rooms = 0
        """How many unrecorded results say that a room is throttled."""
        self._core = core
        self._meter = meter
        self._provider = provider
        self._throttle = throttle
        self._on_recorded = on_recorded
        self._results: list[AttemptResult] = []
        self._settling = 0
        self._worth_recording = max(1, min(core.db.batch_size, provider.settings.concurrency // 2))
        self._recorded_at = 0.0
        self._lingered = asyncio.Event()

    @property
    def backlog(self) -> int:
        return self._settling + len(self._results)

    def add(self, result: AttemptResult) -> None:
        self._results.append(result)
        if type(result.outcome) is Failure and is_room_throttle(result.outcome):
            self.throttled_rooms += 1
        waiting = len(self._results)
        if waiting == 1:
            self.background.wake()
        if waiting == self._worth_recording:
            self._lingered.set()

    def release(self, claim: int) -> None:
        """For a claim that may have committed, and for which no call was made."""
        self.doubtful_claims.append(claim)
        self.background.wake()

    async def _record(self) -> bool:
        if not (self._results or self.doubtful_claims):
            return False
        await self._linger()
        size = self._core.db.batch_size
        results, self._results = self._results[:size], self._results[size:]
        doubtful, self.doubtful_claims = self.doubtful_claims, []
        self._settling = len(results)
        try:
            apart = not isinstance(self.background.error, UnavailableError | None)
            if apart:
                await settle_apart(self._core, self._provider, results)
            await self._core.db.write(self._settle, [] if apart else results, doubtful, self._throttle())
        except Exception:
            self._results[:0] = results
            self.doubtful_claims += doubtful
            raise
        finally:
            self._settling = 0
        self._meter.record(self._provider.name, results)
        self.open_claims -= Counter([result.attempt.claim for result in results] + doubtful)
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
        self, tx: Transaction, results: list[AttemptResult], doubtful: list[int], throttle: Span | None
    ) -> None:
        core = self._core
        if results:
            await settle(tx, core, self._provider, results)
            if throttle:
                await provider_queries.throttle(tx, self._provider.name, throttle)
        for unsent in doubtful:
            await release_unsent(tx, core, unsent)
