"""SQL for the console's search. Each query costs the same however much is stored."""

from collections.abc import Collection, Sequence

from tidings.store.database import Transaction

_OPEN_ROWS_EXAMINED = 10_000


async def sent_without_user(tx: Transaction, address_keys: Collection[int], limit: int) -> list[str]:
    """Returns the ids of the newest deliveries to these addresses that name no user."""
    # An index on the queue's addresses would cost every send, so only so many of its rows are looked at.
    found = await tx.column(
        """
        SELECT id FROM (SELECT id, address_key FROM queue WHERE user_number IS NULL LIMIT :examined) AS q
        WHERE address_key = ANY(:keys)
        """,
        keys=list(address_keys),
        examined=_OPEN_ROWS_EXAMINED,
    )
    for key in address_keys:
        found += await tx.column(
            """
            SELECT id FROM history WHERE user_number IS NULL AND address_key = :key
            ORDER BY id DESC LIMIT :limit
            """,
            key=key,
            limit=limit,
        )
    return sorted(found, reverse=True)[:limit]


async def submissions_with_key(tx: Transaction, key: str, categories: Sequence[str], limit: int) -> list[str]:
    sql = """
        SELECT id FROM submissions WHERE idempotency_key = :key AND category = ANY(:categories) LIMIT :limit
    """
    return await tx.column(sql, key=key, categories=categories, limit=limit)
