"""What is on record about deliveries' addresses under any spelling, and which providers remain."""

from collections.abc import Collection, Sequence
from typing import Any

from msgspec.structs import replace

from tidings.engine.core.wiring import Core
from tidings.engine.suppression import queries as suppression_queries
from tidings.engine.users.address_keys import other_keys
from tidings.model.delivery import Delivery, Lane, lane_of
from tidings.model.features.suppression import ALL_SENDERS
from tidings.model.limits import NAME
from tidings.policy.gate import CLEAN, AddressStatus
from tidings.providers.base import Provider
from tidings.store.database import Transaction


def sender_of(provider: Provider[Any]) -> str:
    """Whom a recipient tells to STOP."""
    return provider.sender_id or provider.name


def stops_binding(core: Core, provider: Provider[Any], stopped: Collection[str]) -> set[str]:
    """Of the senders that got a STOP, those that this provider is or may be.

    One that has no `sender_id` may be any sender that no provider has any more, since it may be renamed.
    """
    binding = {provider.name, sender_of(provider)}.intersection(stopped)
    if provider.sender_id:
        return binding
    own, running = core.routing.providers, core.routing.fleet.running
    sender_ids = {each.sender_id for each in own.values() if each.sender_id}
    elsewhere = {name for config in running for name in config.providers if name not in own}
    unknown = set(stopped).difference(own, sender_ids, elsewhere, [ALL_SENDERS])
    if elsewhere or not sender_ids.isdisjoint(stopped):
        # An unknown number may be another node's, or one in the pool of a sender that got the same STOP.
        unknown = set(filter(NAME.fullmatch, unknown))
    return binding | unknown


def unstopped_providers(core: Core, lane: Lane, address_status: AddressStatus) -> list[str]:
    """In failover order. Of a provider that only other nodes have, those nodes know the sender."""
    routing = core.routing
    return [
        name
        for name in routing.names_serving(lane.route, lane.category)
        if name not in routing.providers
        or not stops_binding(core, routing.providers[name], address_status.stopped_senders)
    ]


async def address_statuses_of(
    tx: Transaction, core: Core, deliveries: Sequence[Delivery]
) -> dict[str, AddressStatus]:
    """By delivery."""
    stored = await suppression_queries.address_statuses(tx, {each.address_key or 0 for each in deliveries})
    own = [stored.get(each.address_key or 0, CLEAN) for each in deliveries]
    completed = await complete(tx, core, deliveries, own)
    return {
        delivery.id: address_status for delivery, address_status in zip(deliveries, completed, strict=True)
    }


async def complete(
    tx: Transaction, core: Core, deliveries: Sequence[Delivery], stored: Sequence[AddressStatus]
) -> list[AddressStatus]:
    """Adds blocks under an address's other spellings, and blocks one that has stopped every sender."""
    address_statuses = list(stored)
    others = [
        (position, key)
        for position, each in enumerate(deliveries)
        for key in other_keys(core, lane_of(each.lane).channel, each.address or "")
    ]
    found = (
        {b.address_key: b for b in await suppression_queries.by_key(tx, {key for _, key in others})}
        if others
        else {}
    )
    for position, key in others:
        # A bounce does not carry over: it may be only that spelling that does not work.
        if block := found.get(key):
            was = address_statuses[position]
            blocked = was.blocked or block.reason == "manual" or ALL_SENDERS in block.stops
            senders = was.stopped_senders.union(block.stops)
            address_statuses[position] = replace(was, blocked=blocked, stopped_senders=senders)
    for position, address_status in enumerate(address_statuses):
        if address_status.stopped_senders:
            lane = lane_of(deliveries[position].lane)
            if not unstopped_providers(core, lane, address_status):
                address_statuses[position] = replace(address_status, blocked=True)
    return address_statuses
