"""The one way by which deliveries are added, changed and finished, so that the books always balance."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from tidings.engine.sealing import stop_collecting, withdraw
from tidings.model.delivery import OPEN_STATES, OUTSIDE_STEPS, Delivery
from tidings.store import history, queue, step_checks
from tidings.store.counts import Tally
from tidings.store.database import Transaction

Follower = Callable[[Transaction, Sequence[Delivery]], Awaitable[None]]


class Ledger:
    def __init__(self) -> None:
        self.on_ready: Callable[[dict[str, int]], None] | None = None
        """Told after a commit which lanes got work, and from which due time on."""
        self.followers: list[Follower] = []
        """Given the deliveries that reached or changed their final status, in the same transaction."""
        self.provider_id_followers: list[Follower] = []
        """Given the finished deliveries whose vendor's id became known only afterwards."""

    async def add(self, tx: Transaction, deliveries: Sequence[Delivery]) -> None:
        """New ones, open or finished."""
        still_open, finished = _split(deliveries)
        tally = Tally()
        tally.accept(deliveries)
        await tally.save(tx)
        if still_open:
            await queue.insert(tx, still_open)
            self._announce(tx, still_open)
        if finished:
            await history.insert(tx, finished)
            await self._follow(tx, finished)

    async def update(self, tx: Transaction, deliveries: Sequence[Delivery]) -> None:
        """Ones that this transaction locked in the queue and then changed. Their claims end."""
        still_open, finished = _split(deliveries)
        if still_open:
            await queue.put_back(tx, still_open)
            # A hold or a retry can move the time from which the next step's wait is counted.
            moved = [d for d in still_open if d.step not in (None, OUTSIDE_STEPS) and d.reason != "step"]
            await step_checks.add(tx, moved)
            self._announce(tx, still_open)
        if finished:
            await queue.remove(tx, [delivery.id for delivery in finished])
            await self.archive(tx, finished)

    async def archive(self, tx: Transaction, finished: Sequence[Delivery]) -> None:
        """Ones that this transaction took out of the queue."""
        if finished:
            tally = Tally()
            tally.finish(finished)
            await tally.save(tx)
            await history.insert(tx, finished)
            await self._follow(tx, finished)

    async def amend(self, tx: Transaction, amended: Sequence[tuple[Delivery, Delivery]]) -> None:
        """Ones that this transaction locked in the history, each as it was and as it is now."""
        if not amended:
            return
        moved = [(was, now) for was, now in amended if (was.state, was.reason) != (now.state, now.reason)]
        tally = Tally()
        for was, now in moved:
            tally.add(was.lane, was.state, was.reason, -1)
            tally.add(now.lane, now.state, now.reason, 1)
        await tally.save(tx)
        await history.amend(tx, [now for _, now in amended])
        if moved:
            await self._follow(tx, [now for _, now in moved])
        for follower in self.provider_id_followers:
            await follower(tx, [now for was, now in amended if now.provider_id != was.provider_id])

    async def cancel(self, tx: Transaction, deliveries: Sequence[Delivery], reason: str, now: int) -> int:
        """Stops locked deliveries. Returns how many have left: those are only not tried again."""
        in_flight = [delivery.id for delivery in deliveries if delivery.state == "sending"]
        waiting = [delivery for delivery in deliveries if delivery.state != "sending"]
        events = [delivery for delivery in waiting if delivery.reason == "digest"]
        waiting = [delivery for delivery in waiting if delivery.reason != "digest"]
        for delivery in waiting:
            delivery.end("suppressed", reason, now)
        withdrawn = await withdraw(tx, events, reason, now) if events else []
        too_late = {each.id for each in withdrawn if each.reason != reason} & {each.id for each in events}
        if in_flight:
            await queue.mark_canceled(tx, in_flight, reason)
        await self.update(tx, waiting + withdrawn)
        return len(in_flight) + len(too_late)

    def announce(self, tx: Transaction, lanes: dict[str, int]) -> None:
        if lanes and self.on_ready:
            tx.on_commit.append(partial(self.on_ready, lanes))

    def _announce(self, tx: Transaction, deliveries: Sequence[Delivery]) -> None:
        ready = {(delivery.lane, delivery.due_at) for delivery in deliveries if delivery.state == "ready"}
        self.announce(tx, dict(sorted(ready, reverse=True)))

    async def _follow(self, tx: Transaction, deliveries: Sequence[Delivery]) -> None:
        if watched := [delivery for delivery in deliveries if delivery.step is not None]:
            await step_checks.add(tx, [delivery for delivery in watched if delivery.step != OUTSIDE_STEPS])
            await stop_collecting(tx, watched)
        for follower in self.followers:
            await follower(tx, deliveries)


def _split(deliveries: Sequence[Delivery]) -> tuple[Sequence[Delivery], Sequence[Delivery]]:
    finished = [delivery for delivery in deliveries if delivery.state not in OPEN_STATES]
    return [delivery for delivery in deliveries if delivery.is_open] if finished else deliveries, finished
