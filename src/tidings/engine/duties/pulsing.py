"""Shares what this worker has sent, so that any node can show the whole service."""

from tidings.engine.context import Context
from tidings.engine.duties.base import Duty
from tidings.store import pulses
from tidings.store.database import Transaction

PULSE_MS = 2000
IDLE_PULSE_MS = 10_000
_KEPT_MS = 3_600_000


class Pulsing(Duty):
    def __init__(self, context: Context, node: int) -> None:
        super().__init__(context)
        self._node = node
        self._written_at = 0

    async def pending(self, tx: Transaction, now: int) -> bool:
        return self._due(now)

    async def run(self) -> bool:
        meter, now = self.context.meter, self.context.clock.now()
        if self._due(now):
            at = (meter.pulse_began_at or now) // PULSE_MS * PULSE_MS
            await self.context.db.write(pulses.append, at, self._node, meter.take_pulse(), _KEPT_MS)
            self._written_at = at
        return False

    def _due(self, now: int) -> bool:
        if not 0 <= now - self._written_at < IDLE_PULSE_MS:
            return True
        return (self.context.meter.pulse_began_at or now) // PULSE_MS != now // PULSE_MS
