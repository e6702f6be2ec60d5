"""Lets a transaction that accepts also claim, so that a message leaves after one commit instead of two.

Slots are set aside before the transaction says which lanes it needs, so each template is expected to use the
lanes that it used last. Where that is wrong, an ordinary claim follows.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from tidings.engine.dispatch.claiming import Claimer, Haul, Plan
from tidings.engine.dispatch.pump import Pump
from tidings.engine.dispatch.supply import NONE_QUEUED, Arrivals
from tidings.engine.drafting import Draft
from tidings.engine.orders import Order
from tidings.engine.recent import Recent
from tidings.engine.roster import Roster
from tidings.model.category import Priority
from tidings.model.delivery import Lane, lane_of
from tidings.store.database import Transaction

_Kind = tuple[str, str | None]
"""A template, and the priority that was asked for."""


class Handover:
    """For one transaction. If that runs again, only the run that commits has hauls."""

    def __init__(self, claimer: Claimer, plans: list[Plan]) -> None:
        self.hauls: dict[int, Haul] = {}
        """By claim."""
        self.lanes_used: dict[_Kind, set[str]] = {}
        self._claimer = claimer
        self._plans = plans

    async def claim(self, tx: Transaction, drafts: Sequence[Draft], roster: Roster) -> None:
        """Comes before their deliveries are added to the ledger, and changes those that it screens."""
        if any(draft.submission.replace_key or draft.digest_subject for draft in drafts):
            return  # Their locks and a claim's are taken in opposite orders.
        arrivals, hauls = self._arrivals(drafts, roster), {}
        for plan in self._plans:
            if any(key in arrivals.by_lane or since < NONE_QUEUED for key, since in plan.lanes.items()):
                hauls[plan.claim] = await self._claimer.claim(tx, plan, arrivals)
        tx.on_commit.append(lambda: self.hauls.update(hauls))

    def withdraw(self) -> None:
        """On SQLite a transaction still runs after its caller was canceled. It shall then claim nothing."""
        self._plans = []

    def _arrivals(self, drafts: Sequence[Draft], roster: Roster) -> Arrivals:
        arrivals, closed = Arrivals(), set()
        for draft in drafts:
            order, user = draft.order, draft.user
            # An ordinary claim loads attachments, and sees a user whom a later order has changed.
            plain = not order.request.attachments and (not user or roster.users[user.profile.id] is user)
            for delivery in draft.deliveries:
                if delivery.state != "ready":
                    continue
                if not plain or delivery.step is not None:
                    closed.add(delivery.lane)  # Those behind it must not overtake it.
                elif delivery.lane not in closed:
                    arrivals.by_lane.setdefault(delivery.lane, []).append((delivery, user))
                    self.lanes_used.setdefault(_kind(order), set()).add(delivery.lane)
            arrivals.sources[draft.submission.id] = draft.source
        return arrivals


class Handovers:
    def __init__(self, claimer: Claimer, pump_for: Callable[[Lane], Pump | None]) -> None:
        self._claimer = claimer
        self._pump_for = pump_for
        self._expected: Recent[_Kind, set[str]] = Recent(1024)

    @contextmanager
    def around(self, orders: Sequence[Order], *, urgent: bool) -> Iterator[Handover]:
        """Around the transaction that accepts them. `urgent` says that it goes before other writes."""
        kinds = set(map(_kind, orders))
        offers = self._offers(kinds, len(orders), urgent=urgent)
        handover = Handover(self._claimer, [plan for _, plan in offers])
        try:
            yield handover
        except BaseException:
            handover.withdraw()
            for pump, plan in offers:
                pump.end(plan, None)
            for kind in kinds:  # If claiming was at fault, it shall not fail the next try.
                self._expected.put(kind, set())
            raise
        for pump, plan in offers:
            pump.end(plan, handover.hauls.get(plan.claim, Haul()))
        for kind in kinds:
            self._expected.put(kind, handover.lanes_used.get(kind, set()))

    def _offers(self, kinds: set[_Kind], orders: int, *, urgent: bool) -> list[tuple[Pump, Plan]]:
        expected = [lane_of(key) for key in {key for kind in kinds for key in self._expected.get(kind, ())}]
        critical = urgent and all(lane.priority is Priority.CRITICAL for lane in expected)
        by_pump: dict[Pump, list[Lane]] = {}
        for lane in expected:
            if pump := self._pump_for(lane):
                by_pump.setdefault(pump, []).append(lane)
        offers = [(pump, pump.offer(lanes, orders, critical=critical)) for pump, lanes in by_pump.items()]
        return [(pump, plan) for pump, plan in offers if plan]


def _kind(order: Order) -> _Kind:
    return order.request.template, order.request.priority
