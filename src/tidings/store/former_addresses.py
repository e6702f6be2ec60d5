"""The addresses that users once had, as keyed hashes."""

from collections.abc import Collection

from tidings.model.ids import AFTER_ALL, SUBMISSION_LENGTH
from tidings.model.submission import options_from
from tidings.store.database import Transaction

_DELIVERIES_EXAMINED = 1000


async def add(tx: Transaction, lost: Collection[tuple[int, int]], held_until: str) -> None:
    """Each pair is an address key and a user's number."""
    await tx.execute(
        """
        INSERT INTO former_addresses (address_key, user_number, held_until)
        SELECT * FROM unnest(:rows) AS r(address_key bigint, user_number bigint, held_until text)
        WHERE true ON CONFLICT (user_number, address_key) DO UPDATE SET held_until = excluded.held_until
        """,
        rows=[(*pair, held_until) for pair in sorted(lost)],
    )


async def of_user(tx: Transaction, number: int) -> dict[int, str]:
    """For each address key, an id from before which it was theirs. They may have it again by now."""
    sql = "SELECT address_key, held_until FROM former_addresses WHERE user_number = :number"
    return await _from_history(tx, number) | await tx.mapping(sql, number=number)


async def remove(tx: Transaction, number: int) -> None:
    await tx.execute("DELETE FROM former_addresses WHERE user_number = :number", number=number)


async def _from_history(tx: Transaction, number: int) -> dict[int, str]:
    """Schema 1 recorded no former addresses, but the oldest deliveries show where the user was reached."""
    rows = await tx.fetch(
        f"""
        SELECT h.address_key, s.id, s.options FROM (
            SELECT id, address_key FROM history WHERE user_number = :number
            ORDER BY user_number, id LIMIT :limit
        ) h
        CROSS JOIN submissions s ON s.id = substr(h.id, 1, {SUBMISSION_LENGTH})
        WHERE h.address_key IS NOT NULL AND s.data IS NOT NULL ORDER BY h.id
        """,
        number=number,
        limit=_DELIVERIES_EXAMINED,
    )
    return {key: each + AFTER_ALL for key, each, options in rows if not options_from(options).direct}
