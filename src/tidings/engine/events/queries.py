"""SQL for what a status event says about the submission that caused it."""

from collections.abc import Collection

from tidings.model.submission import is_hashed
from tidings.store.database import Transaction


async def origins(tx: Transaction, submission_ids: Collection[str]) -> dict[str, tuple[str, str | None]]:
    """Returns each submission's template, and its idempotency key unless that is hashed."""
    sql = "SELECT id, template, idempotency_key FROM submissions WHERE id = ANY(:ids)"
    rows = await tx.fetch(sql, ids=list(submission_ids))
    return {each: (template, None if is_hashed(key) else key) for each, template, key in rows}
