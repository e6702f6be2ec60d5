"""Finds and replaces keys that were stored in plain text before they counted as sensitive."""

from collections.abc import Callable, Collection, Sequence

from tidings.model.ids import AFTER_ALL, notification_of
from tidings.model.submission import is_hashed
from tidings.store import queue, schema
from tidings.store.database import Transaction

_POSITION = "keys_hashed "


async def positions(tx: Transaction, scans: Collection[str]) -> dict[str, str]:
    """Returns the id that each of these scans has reached. Complete ones are left out."""
    sql = "SELECT name, value FROM meta WHERE name = ANY(:names)"
    stored = await tx.mapping(sql, names=[_POSITION + each for each in scans])
    reached = {each: stored.get(_POSITION + each, "") for each in scans}
    return {each: position for each, position in reached.items() if position != AFTER_ALL}


async def set_position(tx: Transaction, name: str, position: str) -> None:
    await schema.put(tx, _POSITION + name, position)


async def hash_submissions(
    tx: Transaction, hashed: Callable[[str], str], category: str, after: str, limit: int
) -> str:
    """Hashes the category's keys among the next `limit` submissions.

    Returns the last one's id, or AFTER_ALL at the end.
    """
    rows = await tx.fetch(
        """
        SELECT id, kind, category, idempotency_key, replace_key FROM submissions
        WHERE id > :after ORDER BY id LIMIT :limit
        """,
        after=after,
        limit=limit,
    )
    plain = [
        (each, hashed(key), replace_key and hashed(replace_key))
        for each, kind, its_category, key, replace_key in rows
        if (kind, its_category) == ("notification", category) and key and not is_hashed(key)
    ]
    if replacing := {each: replace_key for each, _, replace_key in plain if replace_key}:
        await tx.execute(
            """
            UPDATE queue SET replace_key = r.replace_key
            FROM unnest(:rows) AS r(id text, replace_key text) WHERE queue.id = r.id
            """,
            rows=[
                (each.id, replacing[notification_of(each.id)])
                for each in await queue.lock_of_notifications(tx, replacing.keys())
            ],
        )
    if plain:
        await _replace_keys(tx, plain)
    return str(rows[-1][0]) if len(rows) == limit else AFTER_ALL


async def _replace_keys(tx: Transaction, rows: Sequence[tuple[str, str, str | None]]) -> None:
    # A row gives its key up if another holds the hash already. A key that was erased meanwhile stays erased.
    await tx.execute(
        """
        UPDATE submissions SET idempotency_key = r.hashed, replace_key = r.replace_key,
            key_released = CASE WHEN (
                SELECT 1 FROM submissions s WHERE s.idempotency_key = r.hashed AND s.team = submissions.team
                AND s.kind = 'notification' AND s.key_released = ''
            ) = 1 THEN submissions.id ELSE submissions.key_released END
        FROM unnest(:rows) AS r(id text, hashed text, replace_key text) WHERE submissions.id = r.id
        AND submissions.idempotency_key || '' <> ''
        """,
        rows=rows,
    )
