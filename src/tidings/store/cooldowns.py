"""Addresses that a provider has throttled."""

from collections.abc import Collection, Mapping

from msgspec import Struct
from msgspec.structs import astuple

from tidings.store.database import Transaction

_PACED_MS = 60_000
"""A room stays paced this long, since the deliveries that it refused come back meanwhile."""


class Cooldown(Struct, gc=False):
    ends_at: int
    """The end of the wait that the provider asked for."""
    next_slot: int
    """The first time that no waiting delivery has reserved."""
    is_room: int

    @property
    def matters_until(self) -> int:
        return max(self.next_slot, self.ends_at + _PACED_MS) if self.is_room else self.ends_at


async def load(tx: Transaction, provider: str, keys: Collection[int]) -> dict[int, Cooldown]:
    sql = """
        SELECT c.address_key, c.ends_at, c.next_slot, c.is_room
        FROM unnest(:keys) AS r(address_key bigint)
        CROSS JOIN cooldowns c ON c.provider = :provider AND c.address_key = r.address_key
    """
    rows = await tx.fetch(sql, provider=provider, keys=[(key,) for key in keys])
    return {key: Cooldown(*rest) for key, *rest in rows}


async def extend(tx: Transaction, provider: str, by_address: Mapping[int, Cooldown]) -> None:
    """It never shortens one, so writers need no lock."""
    await tx.execute(
        """
        INSERT INTO providers (name, cooldowns_until) VALUES (:name, :until) ON CONFLICT (name)
        DO UPDATE SET cooldowns_until = greatest(providers.cooldowns_until, excluded.cooldowns_until)
        """,
        name=provider,
        until=max(each.matters_until for each in by_address.values()),
    )
    await tx.execute(
        """
        INSERT INTO cooldowns SELECT CAST(:provider AS text), address_key, ends_at, next_slot, is_room
        FROM unnest(:rows) AS r(address_key bigint, ends_at bigint, next_slot bigint, is_room smallint)
        WHERE true ON CONFLICT (provider, address_key) DO UPDATE
        SET ends_at = greatest(cooldowns.ends_at, excluded.ends_at),
            next_slot = greatest(cooldowns.next_slot, excluded.next_slot),
            is_room = excluded.is_room
        """,
        provider=provider,
        rows=[(key, *astuple(by_address[key])) for key in sorted(by_address)],
    )
