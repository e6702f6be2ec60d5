"""Removes inbox items once they are older than `inbox.retention`."""

from tidings.engine.duties.base import Chore
from tidings.engine.inbox.keeping import CHUNK, prune
from tidings.store import inbox, trusted_time
from tidings.store.database import Transaction


class Trimming(Chore):
    async def pending(self, tx: Transaction, now: int) -> bool:
        may_have_work = await inbox.older_than(tx, now - self.context.config.inbox.retention.ms, 1)
        return bool(may_have_work and await self._old(tx, 1))

    async def work(self, tx: Transaction, now: int) -> bool:
        old = await self._old(tx, CHUNK)
        await prune(tx, old)
        return len(old) == CHUNK

    async def _old(self, tx: Transaction, limit: int) -> dict[str, int]:
        trusted = await trusted_time.load(tx, self.context.clock)
        return await inbox.older_than(tx, trusted.at - self.context.config.inbox.retention.ms, limit)
