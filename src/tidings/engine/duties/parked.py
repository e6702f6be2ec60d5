"""Applies the receipts that came before their delivery's vendor id."""

from msgspec.structs import replace

from tidings.engine.duties.base import Chore
from tidings.engine.reconciling import Report, reconcile
from tidings.model.channels import channel_named, channel_of
from tidings.model.ids import created_at
from tidings.store import receipts, users
from tidings.store.database import Transaction

_CHUNK = 200
_PARKED_MS = 24 * 3600 * 1000
_SHORTEST_WAIT_MS = 1000


class Parked(Chore):
    async def pending(self, tx: Transaction, now: int) -> bool:
        return await receipts.any_due(tx, now)

    async def work(self, tx: Transaction, now: int) -> bool:
        if not await receipts.any_due(tx, now):
            return False
        await users.lock(tx)
        providers = self.context.routing.providers
        due = await receipts.take_due(tx, now, _CHUNK)
        parked = [each for each in due if each.provider in providers]
        reports = [
            Report(p.provider, channel_named(channel_of(providers[p.provider].route)), p.receipt, None)
            for p in parked
        ]
        # Recording a vendor's id makes its receipts due. These later checks catch one parked at that moment.
        waiting = []
        for position in await reconcile(tx, self.context, reports, now):
            if (age := now - created_at(parked[position].id)) < _PARKED_MS:
                wait = min(max(4 * age, _SHORTEST_WAIT_MS), _PARKED_MS - age)
                waiting.append(replace(parked[position], check_at=now + wait))
        if waiting:
            await receipts.park(tx, waiting)
        return bool(due)
