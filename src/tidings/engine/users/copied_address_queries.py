"""SQL for the addresses to which users' notifications were sent with `to`. Only their keys are stored."""

from collections.abc import Collection

from tidings.store.database import Transaction


async def add(tx: Transaction, pairs: Collection[tuple[int, int]]) -> None:
    """Stores pairs of an address key and a user's number."""
    sql = """
        INSERT INTO copied_addresses SELECT * FROM unnest(:rows) AS r(address_key bigint, user_number bigint)
        WHERE true ON CONFLICT DO NOTHING
    """
    await tx.execute(sql, rows=sorted(pairs))


async def users(tx: Transaction, keys: Collection[int]) -> list[int]:
    sql = "SELECT DISTINCT user_number FROM copied_addresses WHERE address_key = ANY(:keys)"
    return await tx.column(sql, keys=list(keys))


async def remove_user(tx: Transaction, number: int) -> None:
    await tx.execute("DELETE FROM copied_addresses WHERE user_number = :number", number=number)
