"""Finds the addresses that a person has or had, also where a text quotes them."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence

from tidings.engine.core.wiring import Core
from tidings.engine.users import former_address_queries
from tidings.engine.users.address_keys import address_keys, same_number_keys
from tidings.model.channels.specs import EMAIL, SMS
from tidings.model.user import User
from tidings.policy.ownership import ALWAYS, AddressPeriod, Period
from tidings.store.database import Transaction

_PHONE = re.compile(r"\+\d+")
_AROUND_AN_AT = re.compile(r"(?<![\w.+%'-])([\w.+%'-]+)@(?=([\w.-]+))")
_WORD = re.compile(r"[^\W_]+")
_MOST_WORDS = 12


async def address_periods(
    tx: Transaction,
    core: Core,
    user: User,
    choose: Callable[[Sequence[Period], Sequence[Period]], list[Period]],
) -> list[AddressPeriod]:
    """Returns, for every address that the user has or had, the periods in which it counts as theirs.

    `choose` decides that. It is given the user's own periods, and those of other users.
    """
    same = await former_address_queries.of_user(tx, user.number) | same_number_keys(core.hasher, user.profile)
    found: set[AddressPeriod] = set()
    for keys in {tuple(same.get(key, [key])) for key in (*same, *address_keys(core, user))}:
        periods = await former_address_queries.periods(tx, keys)
        # An address with no recorded period, such as their inbox, has always been theirs.
        own = [period for number, period in periods if number == user.number] or [ALWAYS]
        others = [period for number, period in periods if number != user.number]
        found.update((key, *period) for period in choose(own, others) for key in keys)
    return sorted(found)


def quoted_addresses(core: Core, text: str, keys: Collection[int]) -> list[str]:
    """Returns the email addresses and phone numbers in the text that have one of these address keys."""
    guesses = [(EMAIL, each) for each in _possible_emails(text)] + [(SMS, e) for e in _PHONE.findall(text)]
    return [guess for channel, guess in guesses if core.hasher.address_key(channel, guess) in keys]


def _possible_emails(text: str) -> Iterator[str]:
    """Yields all that could be an address. In `hi-ada@example.com-2`, it may begin and end with any word."""
    for before, after in _AROUND_AN_AT.findall(text):
        for first in [*_WORD.finditer(before)][-_MOST_WORDS:]:
            for last in [*_WORD.finditer(after)][:_MOST_WORDS]:
                yield f"{before[first.start() :]}@{after[: last.end()]}".lower()
