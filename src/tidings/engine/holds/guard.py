"""Keeps held work from being sent.

Claims skip the lanes whose work is all held: those of marketing, and of campaigns older than the hold. In the
other lanes, a claim that finds an old delivery parks it: the delivery waits with the reason `restored`, and
with no due time, until the hold is released.

Schedules, retries, steps and digests all end in a claim, so none of them needs a rule of its own.
"""

import logging
from collections.abc import Sequence

from msgspec.structs import replace

from tidings.engine.core import ledger
from tidings.engine.core.wiring import Core
from tidings.engine.holds import queries as hold_queries
from tidings.model.clock import NEVER
from tidings.model.delivery import Delivery, Lane, lane_of
from tidings.model.features.holds import ADVICE, RESTORED, Hold, cause
from tidings.model.ids import AFTER_ALL
from tidings.store.database import Transaction

log = logging.getLogger("tidings")


class HoldGuard:
    """Applies the hold on this node, from a copy that stays current only if the node runs a worker."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self.hold: Hold | None = None

    async def notice_restore(self) -> None:
        """Places a hold if the database was restored. Call it before the node accepts or sends anything."""
        await self._core.db.write(hold_queries.place_if_restored, self._core.clock.now())
        await self.refresh()

    async def refresh(self) -> None:
        self.follow(await self._core.db.read(in_force))

    def follow(self, hold: Hold | None) -> None:
        """Makes this node obey the hold that the database has."""
        if hold and not self.hold:
            log.warning("%s %s", cause(hold.restored), ADVICE)
        elif self.hold and not hold:
            log.info("The hold was released.")
        self.hold = hold
        # New ids must sort after the held ones, even if this clock is behind the one that made them.
        self._core.ids.stay_after(hold.before if hold else None)

    def holds_lane(self, lane: Lane) -> bool:
        return self.hold is not None and covers_lane(self._core, self.hold, lane)

    async def park(self, tx: Transaction, locked: Sequence[Delivery]) -> list[Delivery]:
        """Parks the deliveries that are older than the hold, and returns the others."""
        hold = self.hold
        if hold and any(each.id < hold.before for each in locked):
            # A release waits for these rows' locks, so it will find them parked unless it has begun.
            hold = await in_force(tx)
        if hold is None:
            return list(locked)
        old = [each for each in locked if each.id < hold.before]
        for delivery in old:
            delivery.wait(RESTORED, NEVER, 0)
        await ledger.update(tx, self._core, old)
        return [each for each in locked if each.id >= hold.before]


async def in_force(tx: Transaction) -> Hold | None:
    """Returns the hold, unless there is none or it is being released."""
    hold = await hold_queries.load(tx)
    return None if hold is None or hold.releasing else hold


def covers(core: Core, hold: Hold, any_id: str, category: str) -> bool:
    """Returns whether the hold covers the work with this id: all that is older, and all marketing."""
    rules = core.config.categories.get(category)
    return any_id < hold.before or (rules is not None and rules.marketing)


def covers_lane(core: Core, hold: Hold, lane: Lane) -> bool:
    """Returns whether the hold covers all of the lane's work."""
    return covers(core, hold, lane.campaign_id or AFTER_ALL, lane.category)


async def as_shown(tx: Transaction, core: Core, deliveries: Sequence[Delivery]) -> Sequence[Delivery]:
    """Returns the deliveries with the held ones shown as parked, even if no claim has parked them yet."""
    queued = ("waiting", "ready")
    hold = await in_force(tx) if any(each.state in queued for each in deliveries) else None
    if hold is None:
        return deliveries
    return [
        replace(each, state="waiting", reason=RESTORED, due_at=NEVER)
        if each.state in queued and covers(core, hold, each.id, lane_of(each.lane).category)
        else each
        for each in deliveries
    ]
