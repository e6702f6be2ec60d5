"""What status events need of submissions."""

from collections.abc import Collection

from tidings.model.submission import is_hashed
from tidings.store.database import Transaction


async def origins(tx: Transaction, submission_ids: Collection[str]) -> dict[str, tuple[str, str | None]]:
    """Each one's template, and its idempotency key unless that is hashed."""
    sql = "SELECT id, template, idempotency_key FROM submissions WHERE id = ANY(:ids)"
    rows = await tx.fetch(sql, ids=list(submission_ids))
    return {each: (template, None if is_hashed(key) else key) for each, template, key in rows}
