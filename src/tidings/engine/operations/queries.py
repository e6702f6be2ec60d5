"""SQL for throughput reports, which tell what workers have lately sent, and so which of them are alive."""

from tidings.model.codec import decoder, to_text
from tidings.model.features.operations import Throughput
from tidings.store.database import Transaction


async def append(tx: Transaction, at: int, node: int, calls: Throughput, kept_ms: int) -> None:
    """Stores a report, and removes those that are more than `kept_ms` away from it."""
    await tx.execute("INSERT INTO pulses VALUES (:at, :node, :calls)", at=at, node=node, calls=to_text(calls))
    if await tx.try_lock("pulses"):
        await tx.execute("DELETE FROM pulses WHERE at < :before", before=at - kept_ms)
        # Reports from a clock that was ahead would make a dead worker look alive.
        await tx.execute("DELETE FROM pulses WHERE at > :after", after=at + kept_ms)


async def since(tx: Transaction, start: int) -> list[tuple[int, Throughput]]:
    rows = await tx.fetch("SELECT at, calls FROM pulses WHERE at >= :start", start=start)
    return [(at, decoder(Throughput).decode(calls)) for at, calls in rows]


async def workers(tx: Transaction, heard_since: int) -> int:
    """Counts the workers that have reported since `heard_since`.

    `nodes` alone would not do: a killed worker stays there until another takes over, so the last one would
    stay for ever.
    """
    sql = "SELECT count(*) FROM nodes WHERE id IN (SELECT node FROM pulses WHERE at >= :since)"
    return int(await tx.value(sql, since=heard_since))
