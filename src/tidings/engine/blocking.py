"""Stops using an address that is dead, or whose owner has said stop.

All of this locks the users, so it must come before any delivery is locked.
"""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from tidings.engine.context import Context
from tidings.engine.roster import Roster
from tidings.engine.standings import sender_of, stops_binding
from tidings.model.blocks import ALL_SENDERS
from tidings.model.channels import Channel
from tidings.model.delivery import Delivery, lane_of
from tidings.model.message import Failure, Fault
from tidings.policy import devices
from tidings.policy.blocks import BlockState, Happening, after
from tidings.store import blocks, users
from tidings.store.blocks import Block
from tidings.store.database import Transaction

_HAPPENINGS: dict[Fault, Happening] = {Fault.DEAD_ADDRESS: "bounced", Fault.STOPPED: "stopped"}


class AddressNews(Struct, frozen=True):
    happening: Happening
    channel: Channel
    key: int
    address: str | None
    at: int | None = None
    """None means now, and after all that is on record."""
    sender: str = ALL_SENDERS
    """Whom a STOP or a START was sent to."""
    other_keys: tuple[int, ...] = ()
    """Of the address's other spellings. What lifts a block lifts theirs too."""


async def retire(
    tx: Transaction, context: Context, failures: Sequence[tuple[Delivery, Failure]], now: int
) -> None:
    """Acts on those of a provider's answers that condemn the address."""
    news = []
    for each, failure in failures:
        if (happening := _HAPPENINGS.get(failure.fault)) and each.address_key is not None:
            provider = context.routing.providers.get(each.provider or "")
            channel, sender = lane_of(each.lane).channel, sender_of(provider) if provider else ALL_SENDERS
            news.append(
                AddressNews(happening, channel, each.address_key, each.address, failure.dead_since, sender)
            )
    await record(tx, context, news, now)


async def record(tx: Transaction, context: Context, news: Sequence[AddressNews], now: int) -> None:
    """A device is disabled, which registering it again undoes. Any other address is blocked."""
    dead_tokens = {
        each.address: now if each.at is None else each.at
        for each in news
        if each.channel.uses_devices and each.address and each.happening in _HAPPENINGS.values()
    }
    if dead_tokens:
        await _disable(tx, context, dead_tokens, now)
    if others := [each for each in news if not each.channel.uses_devices]:
        await _block_or_lift(tx, context, others, now)


async def _disable(tx: Transaction, context: Context, dead_tokens: dict[str, int], now: int) -> None:
    roster = await Roster.lock(tx, context, (), dead_tokens)
    for user in list(roster.users.values()):
        checked = [
            devices.disabled(each, dead_tokens[each.token], now) if each.token in dead_tokens else each
            for each in user.devices
        ]
        roster.put(replace(user, devices=checked))
    await roster.save()


def _under_each_key(news: AddressNews) -> list[AddressNews]:
    """A block is stored under one spelling only, since the gate looks under all."""
    others = news.other_keys if news.happening in ("started", "removed") else ()
    return [*(replace(news, key=key, address=None) for key in others), news]


def _senders(context: Context, news: AddressNews, state: BlockState) -> set[str]:
    """A START also lifts the STOPs that its provider got under an earlier name."""
    senders = {news.sender}
    if news.happening == "started":
        for provider in context.routing.providers.values():
            if sender_of(provider) == news.sender:
                senders |= stops_binding(context, provider, state.stops)
    return senders


async def _block_or_lift(tx: Transaction, context: Context, news: Sequence[AddressNews], now: int) -> None:
    await users.lock(tx)
    news = [spelt for each in news for spelt in _under_each_key(each)]
    subjects = {each.key: each for each in news}
    stored = await blocks.states(tx, subjects)
    states = dict(stored)
    for each in news:
        for sender in sorted(_senders(context, each, states[each.key])):
            states[each.key] = after(states[each.key], each.happening, each.at, now, sender)

    blocked, freed, lifts = [], [], {}
    for key, state in states.items():
        was, channel, address = stored[key], subjects[key].channel, subjects[key].address
        if state.reason and state != was:
            shown = address and channel.display(address)
            blocked.append(Block(key, channel.name, shown, state.reason, state.blocked_at, state.stops))
        elif was.reason and not state.reason:
            freed.append(key)
        if (state.starts, state.removed_at) != (was.starts, was.removed_at):
            lifts[key] = state
    if blocked:
        await blocks.put(tx, blocked)
    if freed:
        await blocks.remove(tx, freed)
    if lifts:
        await blocks.save_lifts(tx, lifts, now)
