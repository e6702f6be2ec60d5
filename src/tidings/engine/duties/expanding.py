"""Starts campaigns, and expands those that no claim draws from, a few chunks ahead and no further."""

from tidings.engine.context import Context
from tidings.engine.dispatch.dispatcher import Dispatcher
from tidings.engine.duties.base import Chore
from tidings.model.delivery import lane_of
from tidings.store import campaigns
from tidings.store.database import Transaction

_CHUNK = 250
_CURSORS_AT_ONCE = 8


class Expanding(Chore):
    def __init__(self, context: Context, dispatcher: Dispatcher) -> None:
        super().__init__(context)
        self._dispatcher = dispatcher

    async def pending(self, tx: Transaction, now: int) -> bool:
        return bool(await campaigns.hungry_lanes(tx, now, self._dispatcher.campaign_lanes(), 1))

    async def work(self, tx: Transaction, now: int) -> bool:
        lanes = await campaigns.hungry_lanes(tx, now, self._dispatcher.campaign_lanes(), _CURSORS_AT_ONCE)
        expansion, budget = self._dispatcher.expansion, _CHUNK
        for lane in map(lane_of, lanes):
            # Waiting for a second cursor while holding one could deadlock.
            wait = lane.key == lanes[0]
            if budget > 0 and (expanded := await expansion.advance(tx, lane, _CHUNK, now, wait=wait)):
                await self.context.ledger.add(tx, expanded.deliveries)
                budget -= 1 + len(expanded.members) if expanded.is_last else _CHUNK
        return budget < _CHUNK
