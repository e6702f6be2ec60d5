"""Blocked addresses, and when blocks were lifted. Writers hold the lock on users."""

from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import astuple

from tidings.model.blocks import BlockReason
from tidings.policy.blocks import BlockState
from tidings.store.database import Transaction

_COLUMNS = "address_key, channel, address, reason, blocked_at"


class Block(Struct):
    address_key: int
    channel: str
    address: str | None
    """None once its user is erased, or if only a receipt ever named it."""
    reason: BlockReason
    blocked_at: int


async def by_key(tx: Transaction, keys: Collection[int]) -> list[Block]:
    sql = f"SELECT {_COLUMNS} FROM blocks WHERE address_key = ANY(:keys)"
    return [Block(*row) for row in await tx.fetch(sql, keys=list(keys))]


async def newest(tx: Transaction, channel: str | None, before: tuple[int, int], limit: int) -> list[Block]:
    """`before` is a time and an address key."""
    sql = f"""
        SELECT {_COLUMNS} FROM blocks
        WHERE {"channel = :channel AND" if channel else ""} (blocked_at, address_key) < (:at, :key)
        ORDER BY blocked_at DESC, address_key DESC LIMIT :limit
    """
    return [
        Block(*row) for row in await tx.fetch(sql, channel=channel, at=before[0], key=before[1], limit=limit)
    ]


async def states(tx: Transaction, keys: Collection[int]) -> dict[int, BlockState]:
    rows = await tx.fetch(
        """
        SELECT r.address_key, b.reason, coalesce(b.blocked_at, 0), coalesce(l.started_at, 0),
            coalesce(l.removed_at, 0)
        FROM unnest(:keys) AS r(address_key bigint)
        LEFT JOIN blocks b ON b.address_key = r.address_key
        LEFT JOIN block_lifts l ON l.address_key = r.address_key
        """,
        keys=[(key,) for key in keys],
    )
    return {row[0]: BlockState(*row[1:]) for row in rows}


async def put(tx: Transaction, blocks: Sequence[Block]) -> None:
    """An address that was erased stays erased."""
    await tx.execute(
        """
        INSERT INTO blocks SELECT * FROM
        unnest(:rows) AS r(address_key bigint, channel text, address text, reason text, blocked_at bigint)
        WHERE true ON CONFLICT (address_key)
        DO UPDATE SET reason = excluded.reason, blocked_at = excluded.blocked_at
        """,
        rows=list(map(astuple, blocks)),
    )


async def remove(tx: Transaction, keys: Sequence[int]) -> None:
    await tx.execute("DELETE FROM blocks WHERE address_key = ANY(:keys)", keys=keys)


async def save_lifts(tx: Transaction, by_address: dict[int, BlockState], now: int) -> None:
    await tx.execute(
        """
        INSERT INTO block_lifts SELECT * FROM
        unnest(:rows) AS r(address_key bigint, started_at bigint, removed_at bigint, recorded_at bigint)
        WHERE true ON CONFLICT (address_key) DO UPDATE
        SET started_at = excluded.started_at, removed_at = excluded.removed_at,
            recorded_at = excluded.recorded_at
        """,
        rows=[(key, state.started_at, state.removed_at, now) for key, state in by_address.items()],
    )
