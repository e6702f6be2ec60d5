"""What screening does besides for steps and digests: the deliveries that have a `step`."""

from collections.abc import Sequence
from typing import Self

from tidings.engine.context import Context
from tidings.engine.digest_contents import choose_contents
from tidings.engine.dispatch.jobs import Job
from tidings.engine.rendering import Source
from tidings.engine.sealing import seal
from tidings.engine.steps import reasons_to_drop
from tidings.model.collected import Collected
from tidings.model.delivery import Delivery
from tidings.model.ids import notification_of
from tidings.policy.gate import Stop
from tidings.store import digests
from tidings.store.database import Transaction


class Conditions:
    def __init__(self, dropped: dict[str, str], contents: dict[str, Collected], put_off: set[str]) -> None:
        self._dropped = dropped
        self._contents = contents
        self._put_off = put_off

    @classmethod
    async def lock(cls, tx: Transaction, context: Context, deliveries: Sequence[Delivery], now: int) -> Self:
        """Comes before loading their sources, which another node may be sealing."""
        later = [each for each in deliveries if (each.step or 0) > 0]
        dropped = await reasons_to_drop(tx, context, later) if later else {}
        collecting = await digests.lock_collecting(tx, {notification_of(each.id) for each in deliveries})
        chosen = await choose_contents(tx, context, collecting, now) if collecting else {}
        if empty := {each: "canceled" for each, content in chosen.items() if content is None}:
            await digests.set_outcomes(tx, empty)
        contents = {each: content for each, content in chosen.items() if content}
        return cls(dropped, contents, collecting - chosen.keys())

    def stop(self, delivery: Delivery, source: Source) -> Stop | None:
        if notification_of(delivery.id) in self._put_off:
            # This claim had no time to check it. It keeps its place in line, and its history shows no hold.
            delivery.reason = "scheduled"
            return Stop("hold", delivery.reason, delivery.due_at)
        if source.awaits_events and notification_of(delivery.id) not in self._contents:
            return Stop("suppress", "canceled")
        return Stop("suppress", self._dropped[delivery.id]) if delivery.id in self._dropped else None

    async def seal(self, tx: Transaction, jobs: Sequence[Job], now: int) -> None:
        """Gives digests that are tried for the first time their content."""
        if firsts := [job for job in jobs if job.source.awaits_events]:
            ids = {notification_of(job.delivery.id) for job in firsts}
            await seal(tx, {each: self._contents[each] for each in ids})
            for job in firsts:
                job.source.fill(self._contents[notification_of(job.delivery.id)])
                job.delivery.expires_at = job.source.expires_at
