"""SQL for subscriptions to topics."""

from collections.abc import Collection

from tidings.store.database import Transaction


async def subscribe(tx: Transaction, topic: str, numbers: Collection[int]) -> None:
    await add(tx, [(topic, number) for number in numbers])


async def add(tx: Transaction, subscriptions: Collection[tuple[str, int]]) -> None:
    """Adds subscriptions, each a topic and a user's number. Those that exist are left as they are."""
    await tx.execute(
        """
        INSERT INTO subscriptions SELECT * FROM unnest(:rows) AS r(topic text, user_number bigint)
        WHERE true ON CONFLICT DO NOTHING
        """,
        rows=sorted(subscriptions),
    )


async def unsubscribe(tx: Transaction, topic: str, numbers: Collection[int]) -> None:
    sql = "DELETE FROM subscriptions WHERE topic = :topic AND user_number = ANY(:numbers)"
    await tx.execute(sql, topic=topic, numbers=list(numbers))


async def members_after(tx: Transaction, topics: Collection[str], number: int, *, limit: int) -> list[int]:
    """Returns the numbers of the next users who are in any of `topics`, each once."""
    sql = """
        SELECT user_number FROM subscriptions WHERE topic = :topic AND user_number > :number
        ORDER BY user_number LIMIT :limit
    """
    members: set[int] = set()
    for topic in topics:
        members.update(await tx.column(sql, topic=topic, number=number, limit=limit))
    return sorted(members)[:limit]


async def members_among(tx: Transaction, topics: Collection[str], numbers: Collection[int]) -> set[int]:
    sql = "SELECT user_number FROM subscriptions WHERE topic = ANY(:topics) AND user_number = ANY(:numbers)"
    return set(await tx.column(sql, topics=list(topics), numbers=list(numbers)))


async def of_users(tx: Transaction, numbers: Collection[int]) -> set[tuple[str, int]]:
    sql = "SELECT topic, user_number FROM subscriptions WHERE user_number = ANY(:numbers)"
    return {(topic, number) for topic, number in await tx.fetch(sql, numbers=list(numbers))}


async def of_user(tx: Transaction, number: int) -> list[str]:
    return sorted(
        await tx.column("SELECT topic FROM subscriptions WHERE user_number = :number", number=number)
    )
