"""SQL for the notes that ask for steps to be reviewed. A note commits with the change that caused it."""

from collections.abc import Collection, Sequence

from tidings.model.clock import NEVER
from tidings.model.codec import decoder
from tidings.model.delivery import Delivery, lane_of
from tidings.model.features.digests import Collected
from tidings.model.ids import notification_of
from tidings.store.database import Transaction


async def add(tx: Transaction, changed: Sequence[Delivery]) -> None:
    if rows := {(notification_of(each.id), int(lane_of(each.lane).priority)) for each in changed}:
        sql = "INSERT INTO step_checks SELECT * FROM unnest(:rows) AS r(id text, priority smallint)"
        await tx.execute(sql, rows=list(rows))


async def any_left(tx: Transaction) -> bool:
    return await tx.value("SELECT priority FROM step_checks ORDER BY priority LIMIT 1") is not None


async def take(tx: Transaction, limit: int) -> set[str]:
    """Removes the notes of the highest priority, and returns their notifications' ids.

    A note that is committed after this stays, so no change goes unseen.
    """
    rows = await tx.fetch(
        """
        SELECT priority, notification_id FROM step_checks ORDER BY priority, notification_id
        LIMIT :limit FOR UPDATE SKIP LOCKED
        """,
        limit=limit,
    )
    ids = {each for _, each in rows}
    await tx.execute(
        "DELETE FROM step_checks WHERE priority = ANY(:priorities) AND notification_id = ANY(:ids)",
        priorities=list({priority for priority, _ in rows}),
        ids=list(ids),
    )
    return ids


async def expiries(tx: Transaction, ids: Collection[str]) -> dict[str, int]:
    """Returns when the last event expires, for those of these notifications that are digests and expire."""
    sql = """
        SELECT s.id, s.data, (SELECT max(e.expires_at) FROM digest_events e WHERE e.digest_id = s.id)
        FROM submissions s WHERE s.id = ANY(:ids) AND s.kind = 'digest'
    """
    found = {
        each: decoder(Collected).decode(content).expires_at if content else latest
        for each, content, latest in await tx.fetch(sql, ids=list(ids))
    }
    return {each: expires_at for each, expires_at in found.items() if expires_at and expires_at != NEVER}
