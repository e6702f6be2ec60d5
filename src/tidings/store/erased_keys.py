"""Erases idempotency keys, which may be personal, as "welcome-ada@example.com" is.

A hash of each key is kept until the key expires, so that a repeated request is still recognised.
"""

from collections.abc import Callable, Collection, Sequence

from tidings.model.codec import to_json
from tidings.store.database import Row, Transaction

Hash = Callable[[bytes], int]


async def erase(tx: Transaction, keyed_hash: Hash, submission_ids: Sequence[str], now: int) -> None:
    # Locked, so that a request that takes an expired key over goes wholly before or after this.
    rows = await tx.fetch(
        """
        SELECT team, idempotency_key, id, fingerprint, key_expires_at, key_released FROM submissions
        WHERE id = ANY(:ids) ORDER BY id FOR UPDATE
        """,
        ids=submission_ids,
    )
    await tx.execute(
        """
        INSERT INTO erased_keys SELECT * FROM
        unnest(:rows) AS r(digest bigint, submission_id text, fingerprint bigint, expires_at bigint)
        WHERE true ON CONFLICT (digest) DO UPDATE SET submission_id = excluded.submission_id,
            fingerprint = excluded.fingerprint, expires_at = excluded.expires_at
        """,
        rows=[
            (keyed_hash(to_json((team, key))), each, fingerprint, expires_at)
            for team, key, each, fingerprint, expires_at, released in rows
            if expires_at > now and not released
        ],
    )
    await tx.execute(
        """
        UPDATE submissions SET idempotency_key = '', key_released = id, replace_key = NULL, fingerprint = 0
        WHERE id = ANY(:ids)
        """,
        ids=submission_ids,
    )


async def holders(
    tx: Transaction, keyed_hash: Hash, keys: Collection[tuple[str, str]], now: int
) -> dict[tuple[str, str], Row]:
    """Returns the submission's id, fingerprint and expiry for each erased (team, key) still in use."""
    by_hash = {keyed_hash(to_json(key)): key for key in keys}
    sql = """
        SELECT k.digest, k.submission_id, k.fingerprint, k.expires_at FROM unnest(:rows) AS r(digest bigint)
        CROSS JOIN erased_keys k ON k.digest = r.digest
    """
    rows = await tx.fetch(sql, rows=[(each,) for each in by_hash])
    return {by_hash[row[0]]: row[1:] for row in rows if row[3] > now}
