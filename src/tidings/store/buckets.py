"""The state of token buckets. Whoever changes those of a channel holds its lock."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from tidings.store.database import Transaction


class UserBucket(Struct, gc=False):
    full_at: int = 0
    admitted: str = ""
    """The last few notifications that paid, so that their other devices do not pay again."""


async def lock(tx: Transaction, channel: str, *, wait: bool) -> bool:
    return await tx.take_lock(f"buckets {channel}", wait=wait)


async def load(tx: Transaction, names: Collection[str]) -> dict[str, int]:
    return await tx.mapping("SELECT name, full_at FROM buckets WHERE name = ANY(:names)", names=list(names))


async def save(tx: Transaction, full_at: Mapping[str, int]) -> None:
    await tx.execute(
        """
        INSERT INTO buckets SELECT * FROM unnest(:rows) AS r(name text, full_at bigint)
        WHERE true ON CONFLICT (name) DO UPDATE SET full_at = excluded.full_at
        """,
        rows=list(full_at.items()),
    )


async def load_for_users(tx: Transaction, channel: str, holders: Collection[int]) -> dict[int, UserBucket]:
    sql = """
        SELECT b.holder, b.full_at, b.admitted FROM unnest(:holders) AS r(holder bigint)
        CROSS JOIN user_buckets b ON b.channel = :channel AND b.holder = r.holder
    """
    rows = await tx.fetch(sql, channel=channel, holders=[(holder,) for holder in holders])
    return {holder: UserBucket(full_at, admitted) for holder, full_at, admitted in rows}


async def save_for_users(tx: Transaction, channel: str, buckets: Mapping[int, UserBucket]) -> None:
    await tx.execute(
        """
        INSERT INTO user_buckets SELECT CAST(:channel AS text), holder, full_at, admitted
        FROM unnest(:rows) AS r(holder bigint, full_at bigint, admitted text)
        WHERE true ON CONFLICT (channel, holder) DO UPDATE
        SET full_at = excluded.full_at, admitted = excluded.admitted
        """,
        channel=channel,
        rows=[(holder, bucket.full_at, bucket.admitted) for holder, bucket in buckets.items()],
    )
