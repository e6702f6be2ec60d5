"""Background jobs that put waiting deliveries in line when their time comes, or end them when they expire."""

from tidings.engine.content.catalog import Catalog
from tidings.engine.core import ledger
from tidings.engine.core.wiring import Core
from tidings.engine.runtime.jobs import TransactionJob
from tidings.engine.steps.service import review
from tidings.model.ids import notification_of
from tidings.store import queue
from tidings.store.database import Transaction

_RELEASE_CHUNK = 500
_EXPIRY_CHUNK = 300


class ReleaseDue(TransactionJob):
    """Puts waiting deliveries back in line when their time comes. It also reviews the steps among them."""

    def __init__(self, core: Core, catalog: Catalog) -> None:
        super().__init__(core)
        self._catalog = catalog

    async def pending(self, tx: Transaction, now: int) -> bool:
        return await queue.any_due(tx, now)

    async def work(self, tx: Transaction, now: int) -> bool:
        released = await queue.release_due(tx, now, _RELEASE_CHUNK)
        ledger.wake_lanes(tx, self.core, {lane: due_at for _, lane, due_at, _ in reversed(released)})
        if stepped := {notification_of(each) for each, _, _, reason in released if reason == "step"}:
            await review(tx, self.core, self._catalog, stepped, now)
        return len(released) == _RELEASE_CHUNK


class EndExpired(TransactionJob):
    """Ends the deliveries that expired before they could be sent."""

    async def pending(self, tx: Transaction, now: int) -> bool:
        return await queue.any_expired(tx, now)

    async def work(self, tx: Transaction, now: int) -> bool:
        expired = await queue.lock_expired(tx, now, _EXPIRY_CHUNK)
        await ledger.cancel(tx, self.core, expired, "expired", now)
        return len(expired) == _EXPIRY_CHUNK
