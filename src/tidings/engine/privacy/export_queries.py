"""SQL for what an export holds beyond the views that callers get anyway."""

from collections.abc import Sequence
from typing import Any

import msgspec

from tidings.policy.ownership import AddressPeriod
from tidings.store.database import Transaction


async def open_ids(tx: Transaction, user_number: int | None, periods: Sequence[AddressPeriod]) -> list[str]:
    """Returns the user's open deliveries, and those with no user that go to an address in its period."""
    sql = """
        SELECT id FROM queue WHERE user_number = :number
        UNION ALL SELECT q.id FROM unnest(:addresses) AS r(address_key bigint, since text, until text)
        CROSS JOIN queue q ON q.address_key = r.address_key AND q.user_number IS NULL
        WHERE q.id || '' >= r.since AND q.id || '' < r.until
    """
    return await tx.column(sql, number=user_number, addresses=periods)


async def finished_ids(
    tx: Transaction, column: str, value: int, since: str, before: str, limit: int
) -> list[str]:
    """Returns the ids of finished deliveries, newest first.

    `column` is `user_number`, or `address_key` to search among those that name no user.
    """
    without_user = "AND user_number IS NULL" if column == "address_key" else ""
    sql = f"""
        SELECT id FROM history WHERE {column} = :value {without_user} AND id >= :since AND id < :before
        ORDER BY {column} DESC, id DESC LIMIT :limit
    """
    return await tx.column(sql, value=value, since=since, before=before, limit=limit)


async def attachments(tx: Transaction, ids: Sequence[str]) -> dict[str, Any]:
    return await _documents(
        tx, "SELECT submission_id, files FROM attachments WHERE submission_id = ANY(:ids)", ids
    )


async def captures(tx: Transaction, ids: Sequence[str]) -> dict[str, Any]:
    return await _documents(tx, "SELECT id, message FROM captures WHERE id = ANY(:ids)", ids)


async def _documents(tx: Transaction, sql: str, ids: Sequence[str]) -> dict[str, Any]:
    return {each: msgspec.json.decode(text) for each, text in await tx.fetch(sql, ids=ids)}
