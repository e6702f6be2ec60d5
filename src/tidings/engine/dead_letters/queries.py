"""SQL that lists dead letters with their cause."""

from collections.abc import Sequence

from tidings.store.database import Row, Transaction


async def dead_letters(tx: Transaction, before: str, limit: int) -> Sequence[Row]:
    """Returns the id, lane, reason and provider of the newest dead letters before an id."""
    return await tx.fetch(
        """
        SELECT id, lane, reason, provider FROM history WHERE dead_letter = 1 AND id < :before
        ORDER BY id DESC LIMIT :limit
        """,
        before=before,
        limit=limit,
    )
