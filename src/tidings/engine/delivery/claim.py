"""Fills one provider's free slots from its lanes.

Critical work goes first. The other priorities share what is left by weight. Within a priority, campaigns take
turns with each other and with all other work, which is first in, first out.
"""

from collections import Counter
from typing import Any

from msgspec import Struct

from tidings.engine.campaigns import queries as campaign_queries
from tidings.engine.campaigns.expansion import Expansion
from tidings.engine.core.wiring import Core
from tidings.engine.delivery.attempt import Attempt
from tidings.engine.delivery.cooldowns import without_cooling
from tidings.engine.delivery.gate import Gate
from tidings.engine.delivery.lane_reader import LaneReader, Probe
from tidings.engine.delivery.queries import Candidate
from tidings.engine.holds.guard import HoldGuard
from tidings.engine.limits.rates import Rates
from tidings.engine.providers import queries as provider_queries
from tidings.engine.providers.queries import SharedProviderState
from tidings.model.category import Priority
from tidings.model.clock import NEVER
from tidings.model.delivery import Lane, lane_of
from tidings.model.features.campaigns import Campaign
from tidings.policy.share import Share
from tidings.providers.base import Provider
from tidings.store.database import Transaction

_TURNS_AT_ONCE = 4
"""A turn costs a few statements, so it takes all that it can. Who gets none is first in the next claim."""


class ClaimRequest(Struct, kw_only=True):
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


class ClaimResult(Struct, kw_only=True):
    shared_state: SharedProviderState | None = None
    """None if nothing was read."""
    share: Share | None = None
    """As it stands after this claim, if that involved more than critical work."""
    attempts: list[Attempt] = []
    visited: dict[str, int] = {}
    """As `LaneReader` has it."""
    rests: dict[str, int] = {}
    """Lanes that cannot go on yet, with how many milliseconds that lasts."""
    rate_limited: bool = False
    rate_waits_ms: dict[Priority, int] = {}
    """Until the provider's own rate lets each priority through."""


class Claimer:
    def __init__(self, core: Core, gate: Gate, expansion: Expansion, guard: HoldGuard) -> None:
        self.core = core
        self.gate = gate
        self.guard = guard
        self._expansion = expansion

    async def claim(self, tx: Transaction, request: ClaimRequest) -> ClaimResult:
        core = self.core
        shared_state = (await provider_queries.shared_states(tx)).get(
            request.provider.name, SharedProviderState()
        )
        if shared_state.paused or shared_state.throttle.covers(core.clock.now()):
            return ClaimResult(shared_state=shared_state)
        lanes = [lane_of(key) for key in request.lanes]
        owners = await campaign_queries.load(tx, {lane.campaign_id for lane in lanes if lane.campaign_id})
        stopped = [lane.key for lane in lanes if lane.campaign_id and not _runs(owners.get(lane.campaign_id))]
        stopped += [lane.key for lane in lanes if self.guard.holds_lane(lane)]
        lanes = [lane for lane in lanes if lane.key not in stopped]
        rates = await Rates.lock(tx, core, request.provider, owners)
        rates.give_back(*request.unused_tokens)
        expansion = self._expansion if request.may_draw else None
        reader = LaneReader(tx, core, expansion, request.lanes, rates.now)
        result = ClaimResult(
            shared_state=shared_state, visited=reader.visited, rests=dict.fromkeys(stopped, NEVER)
        )

        filling = _SlotFiller(tx, self, reader, request, rates, result)
        await (filling.find_probe(lanes, request.probe) if request.probe else filling.fill(lanes))
        result.rate_waits_ms = rates.provider_waits_ms()
        await rates.save(tx)
        await reader.save(request.claim, request.provider.name)
        for lane in lanes:
            if result.visited.get(lane.key) != NEVER and (wait := rates.wait_ms(lane)):
                result.rests[lane.key] = wait
                result.rate_limited |= not rates.room(lane.priority)
        return result


def _runs(campaign: Campaign | None) -> bool:
    return campaign is not None and campaign.status == "running"


class _SlotFiller:
    def __init__(
        self,
        tx: Transaction,
        claimer: Claimer,
        reader: LaneReader,
        request: ClaimRequest,
        rates: Rates,
        result: ClaimResult,
    ) -> None:
        self._tx = tx
        self._claimer = claimer
        self._reader = reader
        self._request = request
        self._rates = rates
        self._result = result
        self._taken: Counter[Priority] = Counter()

    async def fill(self, lanes: list[Lane]) -> None:
        turns: dict[Priority, dict[str, list[Lane]]] = {}
        for lane in lanes:
            if self._rates.campaign_room(lane.campaign_id):
                turns.setdefault(lane.priority, {}).setdefault(lane.campaign_id, []).append(lane)
        if Priority.CRITICAL in turns:
            await self._take(Priority.CRITICAL, turns.pop(Priority.CRITICAL), self._room(Priority.CRITICAL))

        waiting = sorted(priority for priority in turns if priority.urgent or self._request.bulk_slots)
        owed = self._request.share.owed(self._room(), waiting)
        for priority in waiting:
            kept = sum(owed[lower] for lower in waiting if lower > priority)
            if priority.urgent:
                room = self._room() - min(kept, self._request.bulk_slots)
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
            self._result.share = self._request.share.after(self._taken, with_more)

    async def find_probe(self, lanes: list[Lane], probe: Probe) -> None:
        """Lanes take turns whatever their priority, since one of them may hold only what fails."""
        usable = [lane for lane in lanes if not self._rates.wait_ms(lane)]
        for lane in usable:
            if candidates := await self._reader.take_probe(lane, probe):
                self._result.attempts = await self._admit(lane, candidates)
                return
        # A delivery that has failed before is the last choice, since its recipient may be the cause.
        for lane in usable if not probe.new_after else ():
            if candidates := await self._reader.take(lane, 1):
                self._result.attempts = await self._admit(lane, candidates)
                return

    def _room(self, priority: Priority = Priority.HIGH) -> int:
        return min(self._request.slots - self._taken.total(), self._rates.room(priority))

    def _bulk_room(self, entitled: int) -> int:
        free = self._request.bulk_slots - self._taken[Priority.NORMAL] - self._taken[Priority.LOW]
        return min(self._room(), free, max(entitled, self._rates.room(Priority.NORMAL)))

    def _has_more(self, lanes: list[Lane]) -> bool:
        return any(self._result.visited.get(lane.key) != NEVER for lane in lanes)

    async def _take(self, priority: Priority, turns: dict[str, list[Lane]], room: int) -> None:
        for campaign_id, lanes in list(turns.items())[:_TURNS_AT_ONCE]:
            portion = min(room, self._rates.campaign_room(campaign_id))
            if portion <= 0:
                return
            attempts: list[Attempt] = []
            for lane, limit in (await self._oldest(lanes, portion)).items():
                attempts += await self._admit(lane, await self._reader.take(lane, limit))
            if len(lanes) > 1:
                attempts.sort(key=lambda attempt: (attempt.delivery.due_at, attempt.delivery.id))
            self._result.attempts += attempts
            self._taken[priority] += len(attempts)
            room -= len(attempts)

    async def _oldest(self, lanes: list[Lane], count: int) -> dict[Lane, int]:
        """How many of the `count` oldest deliveries each lane has."""
        if len(lanes) == 1:
            return {lanes[0]: count}
        heads: list[tuple[int, str, Lane]] = []
        for lane in lanes:
            # Even one that gets nothing has had its turn, or it would keep them all ahead of the campaigns.
            heads += [(due_at, each, lane) for due_at, each in await self._reader.heads(lane, count)]
        return Counter(lane for _, _, lane in sorted(heads)[:count])

    async def _admit(self, lane: Lane, candidates: list[Candidate]) -> list[Attempt]:
        request, claimer, now = self._request, self._claimer, self._rates.now
        if claimer.guard.hold:
            await claimer.guard.park(self._tx, [each.delivery for each in candidates if each.is_queued])
            candidates = [each for each in candidates if each.delivery.state == "ready"]
        if candidates and self._result.shared_state and self._result.shared_state.cooldowns_until > now:
            candidates = await without_cooling(
                self._tx, claimer.core, request.provider, lane, candidates, now
            )
        if not candidates:
            return []
        attempts = await claimer.gate.admit(
            self._tx, lane, candidates, request.claim, request.provider.name, now
        )
        self._rates.take(lane, len(attempts))
        return attempts
