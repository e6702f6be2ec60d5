"""The keyed hashes by which one person's rows are found where no user's number leads to them."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from tidings.engine.context import Context
from tidings.engine.roster import keys_by_channel
from tidings.engine.same_number import same_number_keys
from tidings.model.channels import EMAIL, INBOX, PUSH, SMS, channel_named
from tidings.model.user import User
from tidings.policy.ownership import ALWAYS, AddressPeriod, Period
from tidings.store import former_addresses
from tidings.store.database import Transaction

_PHONE = re.compile(r"\+\d+")
_AROUND_AN_AT = re.compile(r"(?<![\w.+%'-])([\w.+%'-]+)@(?=([\w.-]+))")
_WORD = re.compile(r"[^\W_]+")
_MOST_WORDS = 12


def address_keys(context: Context, user: User) -> list[int]:
    key = context.hasher.address_key
    devices = [key(PUSH, device.token) for device in user.devices]
    return [*keys_by_channel(context, user.profile).values(), key(INBOX, user.profile.id), *devices]


async def address_periods(
    tx: Transaction,
    context: Context,
    user: User,
    choose: Callable[[Sequence[Period], Sequence[Period]], list[Period]],
) -> list[AddressPeriod]:
    """For every address that the user has or had. `choose` is given their own periods, and other users'."""
    same = await former_addresses.of_user(tx, user.number) | same_number_keys(context.hasher, user.profile)
    found: set[AddressPeriod] = set()
    for keys in {tuple(same.get(key, [key])) for key in (*same, *address_keys(context, user))}:
        held = await former_addresses.periods(tx, keys)
        own = [period for number, period in held if number == user.number] or [ALWAYS]  # As their inbox is.
        others = [period for number, period in held if number != user.number]
        found.update((key, *period) for period in choose(own, others) for key in keys)
    return sorted(found)


def keys_on_channels(context: Context, text: str, channels: Iterable[str]) -> dict[int, str]:
    """The text as an address on each channel that can read it, by its key."""
    found = {}
    for channel in map(channel_named, channels):
        with suppress(ValueError):
            address = channel.normalize(text, context.config.default_region)
            found[context.hasher.address_key(channel, address)] = address
    return found


def quoted_addresses(context: Context, text: str, keys: Collection[int]) -> list[str]:
    """The email addresses and phone numbers in the text that have one of these keys."""
    guesses = [(EMAIL, each) for each in _possible_emails(text)] + [(SMS, e) for e in _PHONE.findall(text)]
    return [guess for channel, guess in guesses if context.hasher.address_key(channel, guess) in keys]


def _possible_emails(text: str) -> Iterator[str]:
    """In `welcome-ada@example.com-2`, the address may begin and end with any word."""
    for before, after in _AROUND_AN_AT.findall(text):
        for first in [*_WORD.finditer(before)][-_MOST_WORDS:]:
            for last in [*_WORD.finditer(after)][:_MOST_WORDS]:
                yield f"{before[first.start() :]}@{after[: last.end()]}".lower()


def event_prefix(context: Context, about: str) -> str:
    """A status event needs no idempotency key, so that index finds those about a user.

    An event that names no user is about its notification.
    """
    return f"{context.hasher.digest(about.encode()):x} "
