"""Stores what this worker has sent, so that any node can show the whole service."""

from tidings.engine.core.wiring import Core
from tidings.engine.delivery.meter import Meter
from tidings.engine.operations import queries as throughput_queries
from tidings.engine.runtime.jobs import Job
from tidings.store.database import Transaction

INTERVAL_MS = 2000
IDLE_INTERVAL_MS = 10_000
_KEPT_MS = 3_600_000


class ReportThroughput(Job):
    """Writes a throughput report for each interval with calls. An idle worker writes one now and then too."""

    def __init__(self, core: Core, meter: Meter, node: int) -> None:
        super().__init__(core)
        self._meter = meter
        self._node = node
        self._written_at = 0

    async def pending(self, tx: Transaction, now: int) -> bool:
        return self._due(now)

    async def run(self) -> bool:
        meter, now = self._meter, self.core.clock.now()
        if self._due(now):
            at = (meter.unreported_since or now) // INTERVAL_MS * INTERVAL_MS
            await self.core.db.write(
                throughput_queries.append, at, self._node, meter.take_throughput(), _KEPT_MS
            )
            self._written_at = at
        return False

    def _due(self, now: int) -> bool:
        if not 0 <= now - self._written_at < IDLE_INTERVAL_MS:
            return True
        return (self._meter.unreported_since or now) // INTERVAL_MS != now // INTERVAL_MS
