"""Finishes the erasures that a crash or a call in flight has held up."""

from tidings.engine.duties.base import Chore
from tidings.engine.erasure import erase_chunk
from tidings.store import erasures
from tidings.store.database import Transaction


class Forgetting(Chore):
    async def pending(self, tx: Transaction, now: int) -> bool:
        return bool(await erasures.next_due(tx, now))

    async def work(self, tx: Transaction, now: int) -> bool:
        if erasure := await erasures.next_due(tx, now):
            await erase_chunk(tx, self.context, erasure)
        return erasure is not None
