"""An operator places the hold, or decides what becomes of the held work."""

import asyncio

from msgspec.structs import replace

from tidings.engine import holding
from tidings.engine.campaigns import Campaigns
from tidings.engine.context import Context
from tidings.model.clock import to_datetime
from tidings.model.codec import Given, parsed
from tidings.model.delivery import Delivery, lane_of
from tidings.model.errors import TidingsError
from tidings.model.hold import RESTORED, Hold, HoldView, Released, ReleaseRequest
from tidings.store import holds, queue, step_checks
from tidings.store.database import Transaction

_CHUNK = 300
_SURVEYS_SECONDS = 0.3
"""Long enough for every worker to have looked at the database again."""


class Holds:
    def __init__(self, context: Context) -> None:
        self._context = context

    async def place(self) -> HoldView:
        """Holds all work that is open now, and all marketing, as after a restore."""
        context = self._context
        hold = await context.db.write(holds.place, context.clock.now())
        holding.follow(context, hold)
        await asyncio.sleep(_SURVEYS_SECONDS)
        return HoldView(to_datetime(hold.since))

    async def release(self, request: Given[ReleaseRequest]) -> Released:
        """Sends or cancels all that is held. The hold goes last, so an interrupted run can be repeated."""
        context, db = self._context, self._context.db
        send = parsed(request, ReleaseRequest).action == "send"
        hold = await db.write(_begin, send)
        if hold is None:
            return Released()
        holding.follow(context, None if hold.releasing else hold)

        released = Released()
        for campaign_id, category in (await db.read(holds.open_campaigns)).items():
            if holding.covers(context, hold, campaign_id, category):
                released.campaigns += send or await self._cancel_campaign(campaign_id)
        released.deliveries = await self._go_through_queue(hold, send)
        if not send:
            # A digest that closed meanwhile may have been parked where the first pass had already been.
            hold = await db.write(_stop_holding, hold)
            await self._go_through_queue(hold, send)
        while count := await db.chore(holds.take_enqueued, _CHUNK, send=send):
            released.enqueued += count
        holding.follow(context, await db.write(_end, hold))
        return released

    async def _cancel_campaign(self, campaign_id: str) -> bool:
        try:
            await Campaigns(self._context).cancel(campaign_id)
        except TidingsError as error:
            if error.code != "campaign_over":
                raise
            return False
        return True

    async def _go_through_queue(self, hold: Hold, send: bool) -> int:
        """Returns how many deliveries were held."""
        total = 0
        position: str | None = ""
        while position is not None:
            position, count = await self._context.db.chore(self._release_chunk, hold, position, send)
            total += count
        return total

    async def _release_chunk(
        self, tx: Transaction, hold: Hold, after: str, send: bool
    ) -> tuple[str | None, int]:
        """Returns the id to go on after, or None at the end, and how many were held."""
        context, now = self._context, self._context.clock.now()
        rows = await holds.open_after(tx, after, _CHUNK)
        ids = [each for each, lane in rows if holding.covers(context, hold, each, lane_of(lane).category)]
        held = await queue.lock(tx, ids)
        parked = [each for each in held if each.state == "waiting" and each.reason == RESTORED]
        if send:
            for delivery in parked:
                _put_in_line(delivery, now)
            await context.ledger.update(tx, parked)
            await step_checks.add(tx, [each for each in parked if each.step is not None])
        else:
            await context.ledger.cancel(tx, parked if hold.releasing else held, "canceled", now)
        return rows[-1][0] if len(rows) == _CHUNK else None, len(held)


def _put_in_line(delivery: Delivery, now: int) -> None:
    delivery.wait(None, now, now)
    if (delivery.step or 0) > 0 and delivery.first_tried_at is None:
        # Its wait counts from the earlier step, which may have been held as well.
        delivery.state, delivery.reason = "waiting", "step"


async def _begin(tx: Transaction, send: bool) -> Hold | None:
    await tx.lock("hold")
    if hold := await holds.load(tx):
        hold = replace(hold, releasing=send)
        await holds.save(tx, hold)
    return hold


async def _stop_holding(tx: Transaction, canceled: Hold) -> Hold:
    """Nothing more is parked after this, unless another hold was placed meanwhile."""
    await tx.lock("hold")
    releasing = replace(canceled, releasing=True)
    if await holds.load(tx) == canceled:
        await holds.save(tx, releasing)
    return releasing


async def _end(tx: Transaction, released: Hold) -> Hold | None:
    """Returns a hold that was placed meanwhile, which stays."""
    await tx.lock("hold")
    if await holds.load(tx) == released:
        await holds.remove(tx)
    return await holding.in_force(tx)
