"""SQL for heartbeats, and for the claims and locks of nodes that have stopped answering."""

from tidings.engine.core.queries import NodeConfig
from tidings.engine.providers.queries import ProviderReport
from tidings.model.codec import to_text
from tidings.store.database import Transaction


async def beat(tx: Transaction, node: int, report: dict[str, ProviderReport], config: NodeConfig) -> None:
    """Renews a node's lease by counting one more beat, and stores its providers' states."""
    await tx.execute(
        """
        INSERT INTO nodes (id, beats, report, config) VALUES (:id, 1, :report, :config)
        ON CONFLICT (id) DO UPDATE SET beats = nodes.beats + 1, report = excluded.report
        """,
        id=node,
        report=to_text(report),
        config=to_text(config),
    )


async def beats(tx: Transaction) -> dict[int, int]:
    return await tx.mapping("SELECT id, beats FROM nodes")


async def lock_beats(tx: Transaction, node: int) -> int:
    """Locks a node's row and returns its count of beats, or 0 if it has no row."""
    return int(await tx.value("SELECT beats FROM nodes WHERE id = :id FOR UPDATE", id=node) or 0)


async def claims(tx: Transaction) -> list[int]:
    """Returns the tokens under which any node has claimed deliveries."""
    return await tx.column("SELECT DISTINCT claim FROM queue WHERE state = 'sending' AND claim >= 0")


async def remove(tx: Transaction, node: int) -> None:
    await tx.execute("DELETE FROM nodes WHERE id = :id", id=node)


async def end_frozen_transactions(tx: Transaction, seconds: int) -> int:
    """Ends Tidings' transactions that have waited this long for their node, and returns how many.

    PostgreSQL's own timeout covers a node that froze between two statements. It does not cover one that froze
    between preparing and running one, or while reading an answer, which would keep its locks for ever.
    It runs only on PostgreSQL.
    """
    sql = """
        SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE application_name = 'tidings' AND datname = current_database() AND usename = current_user
            AND state = 'active' AND state_change < clock_timestamp() - :seconds * interval '1 second'
            AND (wait_event = 'ClientRead' OR (wait_event = 'ClientWrite' AND backend_xid IS NOT NULL))
    """
    return sum(await tx.column(sql, seconds=seconds))
