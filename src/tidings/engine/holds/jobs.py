"""Tells this worker when another process has placed or released a hold."""

from tidings.engine.core.wiring import Core
from tidings.engine.holds import guard as hold_guard
from tidings.engine.holds.guard import HoldGuard
from tidings.engine.runtime.jobs import Job
from tidings.store.database import Transaction


class FollowHold(Job):
    def __init__(self, core: Core, guard: HoldGuard) -> None:
        super().__init__(core)
        self._guard = guard

    async def pending(self, tx: Transaction, now: int) -> bool:
        return await hold_guard.in_force(tx) != self._guard.hold

    async def run(self) -> bool:
        await self._guard.refresh()
        return False
