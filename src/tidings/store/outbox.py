"""Requests that callers wrote in their own transactions, on PostgreSQL, and those that were then refused."""

from collections.abc import Collection, Sequence

from tidings.model.codec import decoder, to_text
from tidings.model.limits import REQUEST_BYTES
from tidings.model.outbox import Refusal
from tidings.store.database import Row, Transaction


async def any_waiting(tx: Transaction) -> bool:
    return tx.dialect == "postgres" and bool(await tx.value("SELECT id FROM outbox ORDER BY id LIMIT 1"))


async def lock_oldest(tx: Transaction, limit: int) -> Sequence[Row]:
    """The id, request and time of each, up to about one request's limit in bytes."""
    sql = "SELECT id, octet_length(request) FROM outbox ORDER BY id LIMIT :limit FOR UPDATE SKIP LOCKED"
    ids, total = [], 0
    for each, size in await tx.fetch(sql, limit=limit):
        if total < REQUEST_BYTES:
            ids.append(each)
            total += size
    return await tx.fetch(
        "SELECT id, request, enqueued_at FROM outbox WHERE id = ANY(:ids) ORDER BY id", ids=ids
    )


async def remove(tx: Transaction, ids: Collection[int]) -> None:
    await tx.execute("DELETE FROM outbox WHERE id = ANY(:ids)", ids=list(ids))


async def keep_refusals(tx: Transaction, refusals: Sequence[Refusal]) -> None:
    await tx.execute(
        "INSERT INTO refusals SELECT * FROM unnest(:rows) AS r(id text, refusal text)",
        rows=[(refusal.id, to_text(refusal)) for refusal in refusals],
    )


async def newest_refusals(tx: Transaction, before: str, limit: int) -> list[Refusal]:
    sql = "SELECT refusal FROM refusals WHERE id < :before ORDER BY id DESC LIMIT :limit"
    return list(map(decoder(Refusal).decode, await tx.column(sql, before=before, limit=limit)))
