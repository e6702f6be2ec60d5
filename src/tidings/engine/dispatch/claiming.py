"""Fills one provider's free slots from its lanes.

Critical work goes first. The other priorities share what is left by weight. Within a priority, campaigns take
turns with each other and with all other work, which is first in, first out.
"""

from collections import Counter
from typing import Any

from msgspec import Struct

from tidings.engine import holding
from tidings.engine.context import Context
from tidings.engine.dispatch.cooldowns import without_cooling
from tidings.engine.dispatch.jobs import Job
from tidings.engine.dispatch.rates import Rates
from tidings.engine.dispatch.screening import screen
from tidings.engine.dispatch.sources import Sources
from tidings.engine.dispatch.supply import Arrivals, Probe, Supply
from tidings.engine.expansion import Expansion
from tidings.model.category import Priority
from tidings.model.clock import NEVER
from tidings.model.delivery import Lane, lane_of
from tidings.model.submission import Campaign
from tidings.policy.share import Share
from tidings.providers.base import Provider
from tidings.store import campaigns, nodes
from tidings.store.database import Transaction
from tidings.store.nodes import Switches
from tidings.store.queue import Candidate

_TURNS_AT_ONCE = 4
"""A turn costs a few statements, so it takes all that it can. Who gets none is first in the next claim."""


class Plan(Struct):
    provider: Provider[Any]
    claim: int
    slots: int
    bulk_slots: int
    """How many of `slots` normal and low may have."""
    lanes: dict[str, int]
    """Each with the due time from which it has work. Those served longest ago come first."""
    share: Share
    may_draw: bool
    """From the cursors of campaigns."""
    probe: Probe | None = None
    unused_tokens: tuple[int, int] = (0, 0)
    """How many jobs were put back without a call, and when the last of them was claimed."""


class Haul(Struct):
    switches: Switches | None = None
    """None if nothing was read."""
    share: Share | None = None
    """As it stands after this claim, if that involved more than critical work."""
    jobs: list[Job] = []
    visited: dict[str, int] = {}
    """As `Supply` has it."""
    rests: dict[str, int] = {}
    """Lanes that cannot go on yet, with how many milliseconds that lasts."""
    rate_limited: bool = False
    rate_waits_ms: dict[Priority, int] = {}
    """Until the provider's own rate lets each priority through."""


class Claimer:
    def __init__(self, context: Context, expansion: Expansion) -> None:
        self.context = context
        self.sources = Sources(context)
        self._expansion = expansion

    async def claim(self, tx: Transaction, plan: Plan, arrivals: Arrivals | None = None) -> Haul:
        context = self.context
        switches = (await nodes.switches(tx)).get(plan.provider.name, Switches())
        if switches.paused or switches.throttle.covers(context.clock.now()):
            return Haul(switches)
        lanes = [lane_of(key) for key in plan.lanes]
        owners = await campaigns.load(tx, {lane.campaign_id for lane in lanes if lane.campaign_id})
        stopped = [lane.key for lane in lanes if lane.campaign_id and not _runs(owners.get(lane.campaign_id))]
        if context.hold:
            stopped += [lane.key for lane in lanes if holding.holds_lane(context, lane)]
        lanes = [lane for lane in lanes if lane.key not in stopped]
        # Accepting must not wait for another claim, whose node may be frozen.
        rates = await Rates.lock(tx, context, plan.provider, owners, wait=arrivals is None)
        if rates is None:
            return Haul()
        rates.give_back(*plan.unused_tokens)
        expansion = self._expansion if plan.may_draw else None
        supply = Supply(tx, context, expansion, plan.lanes, arrivals or Arrivals(), rates.now)
        haul = Haul(switches, visited=supply.visited, rests=dict.fromkeys(stopped, NEVER))

        filling = _Filling(tx, self, supply, plan, rates, haul)
        await (filling.find_probe(lanes, plan.probe) if plan.probe else filling.fill(lanes))
        haul.rate_waits_ms = rates.provider_waits_ms()
        await rates.save(tx)
        await supply.save(plan.claim, plan.provider.name)
        for lane in lanes:
            if haul.visited.get(lane.key) != NEVER and (wait := rates.wait_ms(lane)):
                haul.rests[lane.key] = wait
                haul.rate_limited |= not rates.room(lane.priority)
        return haul


def _runs(campaign: Campaign | None) -> bool:
    return campaign is not None and campaign.status == "running"


class _Filling:
    def __init__(
        self, tx: Transaction, claimer: Claimer, supply: Supply, plan: Plan, rates: Rates, haul: Haul
    ) -> None:
        self._tx = tx
        self._claimer = claimer
        self._supply = supply
        self._plan = plan
        self._rates = rates
        self._haul = haul
        self._taken: Counter[Priority] = Counter()

    async def fill(self, lanes: list[Lane]) -> None:
        turns: dict[Priority, dict[str, list[Lane]]] = {}
        for lane in lanes:
            if self._rates.campaign_room(lane.campaign_id):
                turns.setdefault(lane.priority, {}).setdefault(lane.campaign_id, []).append(lane)
        if Priority.CRITICAL in turns:
            await self._take(Priority.CRITICAL, turns.pop(Priority.CRITICAL), self._room(Priority.CRITICAL))

        waiting = sorted(priority for priority in turns if priority.urgent or self._plan.bulk_slots)
        owed = self._plan.share.owed(self._room(), waiting)
        for priority in waiting:
            kept = sum(owed[lower] for lower in waiting if lower > priority)
            if priority.urgent:
                room = self._room() - min(kept, self._plan.bulk_slots)
            else:
                # Sustained urgent work uses up the rate's reserve, and must not starve the rest through it.
                contested = Priority.HIGH in waiting and any(
                    map(self._has_more, turns[Priority.HIGH].values())
                )
                room = self._bulk_room(entitled=owed[priority] + kept if contested else 0)
                room = max(room - kept, min(room, owed[priority]))
            await self._take(priority, turns[priority], room)

        with_more = [p for p in waiting if any(self._has_more(each) for each in turns[p].values())]
        if waiting:
            self._haul.share = self._plan.share.after(self._taken, with_more)

    async def find_probe(self, lanes: list[Lane], probe: Probe) -> None:
        """Lanes take turns whatever their priority, since one of them may hold only what fails."""
        usable = [lane for lane in lanes if not self._rates.wait_ms(lane)]
        for lane in usable:
            if candidates := await self._supply.take_probe(lane, probe):
                self._haul.jobs = await self._screen(lane, candidates)
                return
        # A delivery that has failed before is the last choice, since its recipient may be the cause.
        for lane in usable if not probe.new_after else ():
            if candidates := await self._supply.take(lane, 1):
                self._haul.jobs = await self._screen(lane, candidates)
                return

    def _room(self, priority: Priority = Priority.HIGH) -> int:
        return min(self._plan.slots - self._taken.total(), self._rates.room(priority))

    def _bulk_room(self, entitled: int) -> int:
        free = self._plan.bulk_slots - self._taken[Priority.NORMAL] - self._taken[Priority.LOW]
        return min(self._room(), free, max(entitled, self._rates.room(Priority.NORMAL)))

    def _has_more(self, lanes: list[Lane]) -> bool:
        return any(self._haul.visited.get(lane.key) != NEVER for lane in lanes)

    async def _take(self, priority: Priority, turns: dict[str, list[Lane]], room: int) -> None:
        for campaign_id, lanes in list(turns.items())[:_TURNS_AT_ONCE]:
            portion = min(room, self._rates.campaign_room(campaign_id))
            if portion <= 0:
                return
            jobs: list[Job] = []
            for lane, limit in (await self._oldest(lanes, portion)).items():
                jobs += await self._screen(lane, await self._supply.take(lane, limit))
            if len(lanes) > 1:
                jobs.sort(key=lambda job: (job.delivery.due_at, job.delivery.id))
            self._haul.jobs += jobs
            self._taken[priority] += len(jobs)
            room -= len(jobs)

    async def _oldest(self, lanes: list[Lane], count: int) -> dict[Lane, int]:
        """How many of the `count` oldest deliveries each lane has."""
        if len(lanes) == 1:
            return {lanes[0]: count}
        heads: list[tuple[int, str, Lane]] = []
        for lane in lanes:
            # Even one that gets nothing has had its turn, or it would keep them all ahead of the campaigns.
            heads += [(due_at, each, lane) for due_at, each in await self._supply.heads(lane, count)]
        return Counter(lane for _, _, lane in sorted(heads)[:count])

    async def _screen(self, lane: Lane, candidates: list[Candidate]) -> list[Job]:
        plan, claimer, now = self._plan, self._claimer, self._rates.now
        if claimer.context.hold:
            candidates = await holding.park_candidates(self._tx, claimer.context, candidates)
        if candidates and self._haul.switches and self._haul.switches.cooldowns_until > now:
            candidates = await without_cooling(
                self._tx, claimer.context, plan.provider, lane, candidates, now
            )
        if not candidates:
            return []
        jobs = await screen(
            self._tx,
            claimer.context,
            claimer.sources,
            self._supply.arrivals.sources,
            lane,
            candidates,
            plan.claim,
            plan.provider.name,
            self._rates.now,
        )
        self._rates.take(lane, len(jobs))
        return jobs
