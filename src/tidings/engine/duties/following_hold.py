"""Tells this worker when another process has placed or released a hold."""

from tidings.engine import holding
from tidings.engine.duties.base import Duty
from tidings.store.database import Transaction


class FollowingHold(Duty):
    async def pending(self, tx: Transaction, now: int) -> bool:
        return await holding.in_force(tx) != self.context.hold

    async def run(self) -> bool:
        holding.follow(self.context, await self.context.db.read(holding.in_force))
        return False
