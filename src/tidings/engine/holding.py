"""Keeps held work from being sent.

Lanes that hold nothing else, those of marketing and of old campaigns, rest. In the other lanes, a claim that
comes upon an old delivery parks it: it then waits for no time, with the reason `restored`, until the release.
Schedules, retries, steps and digests all end in a claim, so none of them needs a rule of its own.
"""

import logging
from collections.abc import Sequence

from msgspec.structs import replace

from tidings.engine.context import Context
from tidings.model.clock import NEVER
from tidings.model.delivery import Delivery, Lane, lane_of
from tidings.model.hold import ADVICE, RESTORED, Hold, cause
from tidings.model.ids import AFTER_ALL, id_beside
from tidings.store import holds
from tidings.store.database import Transaction
from tidings.store.queue import Candidate

log = logging.getLogger("tidings")


async def notice_restore(context: Context) -> None:
    """Comes before a node accepts or sends anything."""
    await context.db.write(holds.place_if_restored, context.clock.now())
    follow(context, await context.db.read(in_force))


async def in_force(tx: Transaction) -> Hold | None:
    hold = await holds.load(tx)
    return None if hold is None or hold.releasing else hold


def follow(context: Context, hold: Hold | None) -> None:
    """Makes this node obey the hold that the database has."""
    if hold and not context.hold:
        log.warning("%s %s", cause(hold.restored), ADVICE)
    elif context.hold and not hold:
        log.info("The hold was released.")
    context.hold = hold
    context.ids.stay_after(hold.before if hold else None)  # Even if this clock is behind the backup's.


def covers(context: Context, hold: Hold, any_id: str, category: str) -> bool:
    rules = context.config.categories.get(category)
    return any_id < hold.before or (rules is not None and rules.marketing)


def covers_lane(context: Context, hold: Hold, lane: Lane) -> bool:
    """Whether it covers all of the lane's work."""
    return covers(context, hold, lane.campaign_id or AFTER_ALL, lane.category)


def holds_lane(context: Context, lane: Lane) -> bool:
    return context.hold is not None and covers_lane(context, context.hold, lane)


def id_for_part_of(context: Context, old_id: str, now: int) -> str:
    """A new id for work that splits off from other work. It is held if that work is."""
    return id_beside(old_id) if context.hold and old_id < context.hold.before else context.ids.next(now)


async def park(tx: Transaction, context: Context, locked: Sequence[Delivery]) -> list[Delivery]:
    """Parks the old ones, and returns the others."""
    hold = context.hold
    if hold and any(each.id < hold.before for each in locked):
        # A release waits for these rows' locks, so either it finds them parked or this sees that it began.
        hold = await in_force(tx)
    if hold is None:
        return list(locked)
    old = [each for each in locked if each.id < hold.before]
    for delivery in old:
        delivery.wait(RESTORED, NEVER, 0)
    await context.ledger.update(tx, old)
    return [each for each in locked if each.id >= hold.before]


async def park_candidates(tx: Transaction, context: Context, found: Sequence[Candidate]) -> list[Candidate]:
    await park(tx, context, [each.delivery for each in found if each.is_queued])
    return [each for each in found if each.delivery.state == "ready"]


async def as_shown(tx: Transaction, context: Context, deliveries: Sequence[Delivery]) -> Sequence[Delivery]:
    """The held ones look parked, also those that no claim has come upon."""
    queued = ("waiting", "ready")
    hold = await in_force(tx) if any(each.state in queued for each in deliveries) else None
    if hold is None:
        return deliveries
    return [
        replace(each, state="waiting", reason=RESTORED, due_at=NEVER)
        if each.state in queued and covers(context, hold, each.id, lane_of(each.lane).category)
        else each
        for each in deliveries
    ]
