"""Sends digests on their way when their time comes, and ends the events of those that are sealed."""

from tidings.engine.digests import close, settle_untried
from tidings.engine.duties.base import Chore
from tidings.engine.sealing import UNTRIED, end_event
from tidings.model.ids import notification_of
from tidings.store import digests, queue
from tidings.store.database import Transaction

_DIGESTS = 100
_EVENTS = 250


class Digesting(Chore):
    async def pending(self, tx: Transaction, now: int) -> bool:
        return await digests.any_work(tx, now)

    async def work(self, tx: Transaction, now: int) -> bool:
        if closing := await digests.lock_closing(tx, now, _DIGESTS):
            await close(tx, self.context, closing, now)
            return True
        return await tx.try_lock("digested") and await self._end_events(tx, now)

    async def _end_events(self, tx: Transaction, now: int) -> bool:
        outcomes = await digests.sealed(tx, _DIGESTS)
        if not outcomes:
            return False
        if untried := [each for each, outcome in outcomes.items() if outcome == UNTRIED]:
            await settle_untried(tx, self.context, (await digests.lock(tx, untried)).keys(), now)
            return True
        events = await digests.first_events(tx, outcomes.keys(), _EVENTS)
        deliveries = await queue.lock_of_notifications(tx, events.keys())
        for delivery in deliveries:
            digest_id = events[notification_of(delivery.id)]
            end_event(delivery, digest_id, outcomes[digest_id], now)
        await self.context.ledger.update(tx, deliveries)
        await digests.remove_events(tx, events.keys())
        unfinished = max(events.values()) if len(events) == _EVENTS else None
        await digests.remove(tx, [each for each in outcomes if unfinished is None or each < unfinished])
        return True
