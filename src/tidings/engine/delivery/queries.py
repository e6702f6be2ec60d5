"""SQL by which a claim reads and takes the next deliveries of a lane."""

from collections.abc import Sequence

from msgspec import Struct

from tidings.engine.suppression import queries as suppression_queries
from tidings.engine.users import queries as user_queries
from tidings.model.delivery import Delivery
from tidings.model.user import User
from tidings.policy.gate import CLEAN, AddressStatus
from tidings.store.database import Transaction, from_row
from tidings.store.queue import COLUMNS


class Candidate(Struct, gc=False):
    """A ready delivery, with all that the gate needs."""

    delivery: Delivery
    user: User | None
    address_status: AddressStatus
    is_queued: bool = True
    """False if it was just drawn from a campaign's cursor, and has no row yet."""


async def last_untried(tx: Transaction, lane: str, after: int, limit: int) -> list[tuple[int, str]]:
    """Returns the due times and ids, last in line first, of those that fell due `after` and are no retry."""
    sql = """
        SELECT due_at, id FROM queue
        WHERE state = 'ready' AND lane = :lane AND due_at > :after AND coalesce(reason, '') <> 'retrying'
        ORDER BY due_at DESC, id DESC LIMIT :limit
    """
    return [(due_at, each) for due_at, each in await tx.fetch(sql, lane=lane, after=after, limit=limit)]


async def candidates(
    tx: Transaction, lane: str, since: int, limit: int, first_id: str = ""
) -> list[Candidate]:
    """Locks and returns a lane's next deliveries, skipping those that another transaction has locked.

    `since` spares PostgreSQL the dead index entries at the head of the lane.
    """
    start = "(q.due_at, q.id) >= (:since, :first_id)" if first_id else "q.due_at >= :since"
    rows = await tx.fetch(
        f"""
        SELECT {COLUMNS}, b.reason, b.stops, o.choices FROM queue q
        LEFT JOIN blocks b ON b.address_key = q.address_key
        LEFT JOIN address_opt_outs o ON o.address_key = q.address_key
        WHERE q.state = 'ready' AND q.lane = :lane AND {start}
        ORDER BY q.due_at, q.id LIMIT :limit FOR UPDATE OF q SKIP LOCKED
        """,
        lane=lane,
        since=since,
        first_id=first_id,
        limit=limit,
    )
    deliveries = [from_row(Delivery, row) for row in rows]
    # Not joined, since a user would come once for each device, with all their devices.
    found = await user_queries.by_number(tx, {each.user_number for each in deliveries if each.user_number})
    owners = {user.number: user for user in found}
    return [
        Candidate(
            delivery,
            owners.get(delivery.user_number or 0),
            suppression_queries.status_from(row[-3], row[-1], row[-2]) if row[-3] or row[-1] else CLEAN,
        )
        for delivery, row in zip(deliveries, rows, strict=True)
    ]


async def claim(tx: Transaction, deliveries: Sequence[Delivery], token: int, provider: str, now: int) -> None:
    """Marks locked deliveries as `sending` under a claim's token."""
    await tx.execute(
        """
        UPDATE queue SET state = 'sending', claim = :token, provider = :provider, profile = r.profile,
            first_tried_at = coalesce(first_tried_at, :now)
        FROM unnest(:rows) AS r(id text, profile text) WHERE queue.id = r.id
        """,
        rows=[(delivery.id, delivery.profile) for delivery in deliveries],
        token=token,
        provider=provider,
        now=now,
    )
