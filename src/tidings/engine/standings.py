"""What is on record about deliveries' addresses under any spelling, and which providers remain."""

from collections.abc import Collection, Sequence
from typing import Any

from msgspec.structs import replace

from tidings.engine.context import Context
from tidings.model.blocks import ALL_SENDERS
from tidings.model.channels import Channel
from tidings.model.delivery import Delivery, Lane, lane_of
from tidings.model.limits import NAME
from tidings.policy.gate import CLEAN, Standing
from tidings.providers.base import Provider
from tidings.store import addresses, blocks
from tidings.store.database import Transaction


def sender_of(provider: Provider[Any]) -> str:
    """Whom a recipient tells to STOP."""
    return provider.sender_id or provider.name


def stops_binding(context: Context, provider: Provider[Any], stopped: Collection[str]) -> set[str]:
    """Of the senders that got a STOP, those that this provider is or may be.

    One that has no `sender_id` may be any sender that no provider has any more, since it may be renamed.
    """
    binding = {provider.name, sender_of(provider)}.intersection(stopped)
    if provider.sender_id:
        return binding
    own, running = context.routing.providers, context.routing.fleet.running
    sender_ids = {each.sender_id for each in own.values() if each.sender_id}
    elsewhere = {name for config in running for name in config.providers if name not in own}
    unknown = set(stopped).difference(own, sender_ids, elsewhere, [ALL_SENDERS])
    if elsewhere or not sender_ids.isdisjoint(stopped):
        # An unknown number may be another node's, or one in the pool of a sender that got the same STOP.
        unknown = set(filter(NAME.fullmatch, unknown))
    return binding | unknown


def other_keys(context: Context, channel: Channel, address: str) -> tuple[int, ...]:
    """Of the address's other spellings."""
    spellings = channel.other_spellings(address)
    return tuple(context.hasher.address_key(channel, each) for each in spellings) if spellings else ()


def unstopped_providers(context: Context, lane: Lane, standing: Standing) -> list[str]:
    """In failover order. Of a provider that only other nodes have, those nodes know the sender."""
    routing = context.routing
    return [
        name
        for name in routing.names_serving(lane.route, lane.category)
        if name not in routing.providers
        or not stops_binding(context, routing.providers[name], standing.stopped_senders)
    ]


async def standings_of(
    tx: Transaction, context: Context, deliveries: Sequence[Delivery]
) -> dict[str, Standing]:
    """By delivery."""
    stored = await addresses.standings(tx, {each.address_key or 0 for each in deliveries})
    own = [stored.get(each.address_key or 0, CLEAN) for each in deliveries]
    completed = await complete(tx, context, deliveries, own)
    return {delivery.id: standing for delivery, standing in zip(deliveries, completed, strict=True)}


async def complete(
    tx: Transaction, context: Context, deliveries: Sequence[Delivery], stored: Sequence[Standing]
) -> list[Standing]:
    """Adds blocks under an address's other spellings, and blocks one that has stopped every sender."""
    standings = list(stored)
    others = [
        (position, key)
        for position, each in enumerate(deliveries)
        for key in other_keys(context, lane_of(each.lane).channel, each.address or "")
    ]
    found = {b.address_key: b for b in await blocks.by_key(tx, {key for _, key in others})} if others else {}
    for position, key in others:
        # A bounce does not carry over: it may be only that spelling that does not work.
        if block := found.get(key):
            was = standings[position]
            blocked = was.blocked or block.reason == "manual" or ALL_SENDERS in block.stops
            senders = was.stopped_senders.union(block.stops)
            standings[position] = replace(was, blocked=blocked, stopped_senders=senders)
    for position, standing in enumerate(standings):
        if standing.stopped_senders:
            lane = lane_of(deliveries[position].lane)
            if not unstopped_providers(context, lane, standing):
                standings[position] = replace(standing, blocked=True)
    return standings
