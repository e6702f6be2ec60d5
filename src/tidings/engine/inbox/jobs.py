"""Removes inbox items once they are older than `inbox.retention`."""

from tidings.engine.inbox import queries as inbox_queries
from tidings.engine.inbox.items import CHUNK, prune
from tidings.engine.runtime.jobs import TransactionJob
from tidings.store import trusted_time
from tidings.store.database import Transaction


class PruneInboxes(TransactionJob):
    async def pending(self, tx: Transaction, now: int) -> bool:
        may_have_work = await inbox_queries.older_than(tx, now - self.core.config.inbox.retention.ms, 1)
        return bool(may_have_work and await self._old(tx, 1))

    async def work(self, tx: Transaction, now: int) -> bool:
        old = await self._old(tx, CHUNK)
        await prune(tx, old)
        return len(old) == CHUNK

    async def _old(self, tx: Transaction, limit: int) -> dict[str, int]:
        trusted = await trusted_time.load(tx, self.core.clock)
        return await inbox_queries.older_than(tx, trusted.at - self.core.config.inbox.retention.ms, limit)
