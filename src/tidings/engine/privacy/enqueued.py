"""Drops requests of `tidings.enqueue` that were not accepted yet, and would bring an erased person back."""

from collections.abc import Sequence

from tidings.engine.core.wiring import Core
from tidings.engine.outbox import queries as outbox_queries
from tidings.engine.users.address_keys import keys_on_channels
from tidings.model.codec import from_json
from tidings.model.errors import TidingsError
from tidings.model.ids import first_id_at
from tidings.model.user import Device
from tidings.policy.ownership import AddressPeriod

_CHUNK = 500


async def drop_for_user(core: Core, user_id: str) -> None:
    if core.db.dialect == "postgres":
        while await core.db.write(outbox_queries.remove_of_user, user_id, _CHUNK):
            pass


async def drop_to_addresses(core: Core, periods: Sequence[AddressPeriod]) -> None:
    """Drops the requests to these addresses that wait for the release of a hold.

    All others are accepted within moments, so searching them is not worth it.
    """
    db, after = core.db, 0
    while db.dialect == "postgres" and (rows := await db.read(outbox_queries.held_recipients, after, _CHUNK)):
        ids = [each for each, to, at in rows if to and _is_covered(core, to, first_id_at(at + 1), periods)]
        if ids:
            await db.write(outbox_queries.remove_held, ids)
        after = rows[-1][0]


def _is_covered(core: Core, to: str, sent: str, periods: Sequence[AddressPeriod]) -> bool:
    """Returns whether `to` names one of the addresses, and the id `sent` lies in that address's period."""
    try:
        addresses = from_json(to, dict[str, str | Device])
    except TidingsError:  # It will be refused.
        return False
    keys: set[int] = set()
    for channel, each in addresses.items():
        keys.update(keys_on_channels(core, each if isinstance(each, str) else each.token, [channel]))
    return any(key in keys and since <= sent < until for key, since, until in periods)
