"""SQL for who had which address, and when. Only the addresses' keys are stored."""

from collections.abc import Collection, Mapping, Sequence

from tidings.model.codec import decoder, to_text
from tidings.model.ids import AFTER_ALL
from tidings.policy.ownership import Period
from tidings.store.database import Transaction


async def add(
    tx: Transaction,
    lost: Collection[tuple[int, int]],
    held_until: str,
    same_number: Mapping[int, Sequence[int]],
) -> None:
    """Records that users have lost addresses.

    Each pair is an address key and a user's number, and must still be in the index of current addresses.
    """
    texts = {key: to_text(keys) for key, keys in same_number.items()}
    await tx.execute(
        """
        INSERT INTO former_addresses (address_key, user_number, held_since, held_until, same_number)
        SELECT r.address_key, r.user_number, coalesce(a.held_since, ''), :held_until, r.same_number
        FROM unnest(:rows) AS r(address_key bigint, user_number bigint, same_number text)
        LEFT JOIN user_addresses a ON a.address_key = r.address_key AND a.user_number = r.user_number
        WHERE true
        ON CONFLICT (user_number, address_key, held_since) DO UPDATE SET held_until = excluded.held_until
        """,
        rows=[(key, number, texts.get(key)) for key, number in sorted(lost)],
        held_until=held_until,
    )


async def of_user(tx: Transaction, number: int) -> dict[int, list[int]]:
    """Returns the keys of a user's former addresses, some of which they may have again by now.

    Each maps to all the keys of the same phone number, or to itself if it is no phone number.
    """
    sql = """
        SELECT address_key, same_number FROM former_addresses WHERE user_number = :number ORDER BY held_since
    """
    rows = await tx.fetch(sql, number=number)
    return {key: decoder(list[int]).decode(same) if same else [key] for key, same in rows}


async def periods(tx: Transaction, keys: Collection[int]) -> list[tuple[int, Period]]:
    """Returns the number of each user who has or had one of these addresses, with the period."""
    sql = f"""
        SELECT user_number, held_since, held_until FROM former_addresses WHERE address_key = ANY(:keys)
        UNION ALL
        SELECT user_number, held_since, '{AFTER_ALL}' FROM user_addresses WHERE address_key = ANY(:keys)
    """
    return [(number, (since, until)) for number, since, until in await tx.fetch(sql, keys=list(keys))]


async def remove(tx: Transaction, number: int) -> None:
    await tx.execute("DELETE FROM former_addresses WHERE user_number = :number", number=number)
