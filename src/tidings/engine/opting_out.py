"""Records a no that came through a message. It counts for the address that the message went to.

It also counts for the users who hold that address. The user whom the message was about may not be among them,
as with a copy of a receipt for their accountant.
"""

from collections.abc import Sequence

from msgspec import Struct

from tidings.engine.context import Context
from tidings.engine.preferences import Change
from tidings.engine.roster import Roster
from tidings.engine.traces import address_keys
from tidings.model.channels import Channel
from tidings.model.user import Choice, Choices, OptOut, User
from tidings.policy import consent
from tidings.store import addresses, former_addresses, users
from tidings.store.database import Transaction


class Objection(Struct, frozen=True):
    key: str
    """A `choice_key`."""
    source: str
    user_number: int | None
    channel: Channel
    address_key: int | None
    at: int | None = None
    """None means now, and after all that is on record."""


async def opt_out(tx: Transaction, context: Context, objections: Sequence[Objection], now: int) -> set[int]:
    """It locks the users. Returns the numbers of those for whom an objection counted."""
    if not objections:
        return set()
    await users.lock(tx)
    numbers = {each.user_number for each in objections if each.user_number is not None}
    named = {user.number: user for user in await users.by_number(tx, numbers)}
    concerned = [await _concerned(tx, context, each, named) for each in objections]
    roster = await Roster.lock(tx, context, {user.profile.id for found in concerned for user in found})
    by_address = []
    for objection, found in zip(objections, concerned, strict=True):
        for user_id in (user.profile.id for user in found):
            change = Change(user_id, {objection.key: False}, objection.source, objection.at)
            roster.put(change.applied(roster.existing(user_id), now))
        # A user's devices change hands too easily to carry choices, and the roster sees to their addresses.
        own_device = objection.channel.uses_devices and (found or objection.user_number not in (None, *named))
        if not own_device and not any(objection.address_key in roster.address_keys(user) for user in found):
            by_address.append((objection, not found))
    await roster.save()
    await _keep_by_address(tx, context, by_address, now)
    return {user.number for found in concerned for user in found}


async def _concerned(
    tx: Transaction, context: Context, objection: Objection, named: dict[int, User]
) -> list[User]:
    key, user = objection.address_key, named.get(objection.user_number or 0)
    if user and (key is None or key in address_keys(context, user)):
        return [user]
    if key is None:
        return []
    found = [] if objection.channel.uses_devices else await users.holding(tx, [key])
    # Someone who leaves marketing from their old mailbox expects none in the new one. All else stays on,
    # since the old one may have a new reader.
    is_marketing = context.config.rules_of(objection.key.partition("/")[0]).marketing
    if user and is_marketing and not found and key in await former_addresses.of_user(tx, user.number):
        return [user]
    return found


async def _keep_by_address(
    tx: Transaction, context: Context, objections: Sequence[tuple[Objection, bool]], now: int
) -> None:
    """Each comes with whether the followers have yet to hear of it."""
    stored = await addresses.opt_outs(tx, {each.address_key for each, _ in objections if each.address_key})
    changed: dict[int, Choices] = {}
    news = []
    for objection, unheard in objections:
        if (key := objection.address_key) is None:
            continue
        before = stored.get(key, {})
        choice = Choice(False, now if objection.at is None else min(objection.at, now), objection.source)
        kept = consent.merged(before, {objection.key: choice})
        if kept != before:
            stored[key] = changed[key] = kept
        if unheard and objection.key in kept.keys() - before.keys():
            news.append(OptOut(None, objection.key, choice))
    if changed:
        await addresses.save_opt_outs(tx, changed)
    if news:
        for follower in context.opt_out_followers:
            await follower(tx, news)
