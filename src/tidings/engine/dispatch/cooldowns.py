"""Keeps calls from an address that a provider has throttled, on every node.

A room may have hundreds of deliveries, which must not all call when its wait is over. So each reserves a slot
in time, and the slots are the provider's `pace_ms` apart.
"""

from collections.abc import Sequence
from typing import Any

from tidings.engine.context import Context
from tidings.engine.dispatch.jobs import Result
from tidings.model.category import Priority
from tidings.model.delivery import Delivery, Lane
from tidings.model.message import Failure, FailureScope, scope_of
from tidings.policy.failures import cooldown_ms
from tidings.providers.base import Provider
from tidings.store import cooldowns
from tidings.store.cooldowns import Cooldown
from tidings.store.database import Transaction
from tidings.store.queue import Candidate


async def start_cooldowns(tx: Transaction, provider: Provider[Any], results: Sequence[Result]) -> None:
    started = {}
    for result in results:
        if isinstance(failure := result.outcome, Failure) and (wait := cooldown_ms(failure)):
            is_room, ends_at = scope_of(failure) is FailureScope.DESTINATION, result.at + wait
            key = result.job.delivery.address_key or 0
            started[key] = Cooldown(ends_at, ends_at, int(is_room))
    if started:
        await cooldowns.extend(tx, provider.name, started)


async def without_cooling(
    tx: Transaction,
    context: Context,
    provider: Provider[Any],
    lane: Lane,
    candidates: Sequence[Candidate],
    now: int,
) -> list[Candidate]:
    """Returns those that may be called now, and puts the others back."""
    found = await cooldowns.load(tx, provider.name, {each.delivery.address_key or 0 for each in candidates})
    backup = _backup(context, provider, lane)
    free, stopped, paced = [], [], {}
    for candidate in candidates:
        delivery, key = candidate.delivery, candidate.delivery.address_key or 0
        cooldown = found.get(key)
        if cooldown is None or cooldown.matters_until <= now:
            passes = True
        elif cooldown.is_room:
            paced[key] = cooldown
            passes = _take_slot(delivery, cooldown, provider.pace_ms, now)
        else:
            # A limit on one recipient may not apply to a code, and asking once costs little.
            passes = lane.priority is Priority.CRITICAL and not lane.provider
            if backup and not passes:
                delivery.lane = lane.key_with(provider=backup)
            elif not passes:
                delivery.hold("rate_limited", cooldown.ends_at, now)
        if passes:
            free.append(candidate)
        elif candidate.is_queued:
            stopped.append(delivery)
    if paced:
        await cooldowns.extend(tx, provider.name, paced)
    await context.ledger.update(tx, stopped)
    return free


def _take_slot(delivery: Delivery, room: Cooldown, pace_ms: int, now: int) -> bool:
    """Whether its slot is now. If not, it is held until then."""
    if delivery.reason == "rate_limited" and now >= room.ends_at:
        return True  # It has waited for the one that it reserved.
    slot = max(room.next_slot, now)
    room.next_slot = slot + pace_ms
    if slot > now:
        delivery.hold("rate_limited", slot, now)
    return slot == now


def _backup(context: Context, provider: Provider[Any], lane: Lane) -> str | None:
    """Where urgent work goes instead of waiting, unless it was already sent on from elsewhere."""
    if not lane.urgent or lane.provider:
        return None
    serving = context.routing.serving(lane.route, lane.category)
    return next((each.name for each in serving if each is not provider), None)
