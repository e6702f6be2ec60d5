"""Reviews waiting steps after an earlier one has ended, been delayed or got a receipt."""

from tidings.engine.content.catalog import Catalog
from tidings.engine.core.wiring import Core
from tidings.engine.runtime.jobs import TransactionJob
from tidings.engine.steps import queries as step_queries
from tidings.engine.steps.service import review
from tidings.store.database import Transaction

_CHUNK = 150


class ReviewSteps(TransactionJob):
    def __init__(self, core: Core, catalog: Catalog) -> None:
        super().__init__(core)
        self._catalog = catalog

    async def pending(self, tx: Transaction, now: int) -> bool:
        return await step_queries.any_left(tx)

    async def work(self, tx: Transaction, now: int) -> bool:
        if ids := await step_queries.take(tx, _CHUNK):
            await review(tx, self.core, self._catalog, ids, now)
        return bool(ids)
