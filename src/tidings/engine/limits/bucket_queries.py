"""SQL for the state of token buckets. Whoever changes those of a channel holds its lock."""

from collections.abc import Collection, Mapping

from msgspec import Struct
from msgspec.structs import astuple

from tidings.policy.buckets import Level
from tidings.store.database import Transaction


class UserBucket(Struct, gc=False):
    full_at: int = 0
    admitted: str = ""
    """The last few notifications that paid, so that their other devices do not pay again."""
    taken_at: int = 0
    urgent_full_at: int = 0
    """When a second bucket, from which only urgent work takes, is full. It is never later than `full_at`."""


async def lock(tx: Transaction, channel: str) -> None:
    await tx.lock(f"buckets {channel}")


async def load(tx: Transaction, names: Collection[str]) -> dict[str, Level]:
    sql = "SELECT name, full_at, taken_at FROM buckets WHERE name = ANY(:names)"
    return {name: Level(*level) for name, *level in await tx.fetch(sql, names=list(names))}


async def save(tx: Transaction, levels: Mapping[str, Level]) -> None:
    await tx.execute(
        """
        INSERT INTO buckets SELECT * FROM unnest(:rows) AS r(name text, full_at bigint, taken_at bigint)
        WHERE true ON CONFLICT (name) DO UPDATE SET full_at = excluded.full_at, taken_at = excluded.taken_at
        """,
        rows=[(name, level.full_at, level.taken_at) for name, level in levels.items()],
    )


async def load_for_users(tx: Transaction, channel: str, holders: Collection[int]) -> dict[int, UserBucket]:
    sql = """
        SELECT b.holder, b.full_at, b.admitted, b.taken_at, b.urgent_full_at
        FROM unnest(:holders) AS r(holder bigint)
        CROSS JOIN user_buckets b ON b.channel = :channel AND b.holder = r.holder
    """
    rows = await tx.fetch(sql, channel=channel, holders=[(holder,) for holder in holders])
    return {holder: UserBucket(*state) for holder, *state in rows}


async def save_for_users(tx: Transaction, channel: str, buckets: Mapping[int, UserBucket]) -> None:
    await tx.execute(
        """
        INSERT INTO user_buckets
        SELECT CAST(:channel AS text), holder, full_at, admitted, taken_at, urgent_full_at
        FROM unnest(:rows) AS r(
            holder bigint, full_at bigint, admitted text, taken_at bigint, urgent_full_at bigint)
        WHERE true ON CONFLICT (channel, holder) DO UPDATE
        SET full_at = excluded.full_at, admitted = excluded.admitted, taken_at = excluded.taken_at,
            urgent_full_at = excluded.urgent_full_at
        """,
        channel=channel,
        rows=[(holder, *astuple(bucket)) for holder, bucket in buckets.items()],
    )
