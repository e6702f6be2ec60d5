"""What workers tell each other: that they are alive, and how their providers are doing."""

from msgspec import Struct

from tidings.model.channels import channel_of
from tidings.model.codec import decoder, to_text
from tidings.model.units import Rate
from tidings.policy.health import Span
from tidings.store.database import Transaction


class ProviderReport(Struct, omit_defaults=True):
    """One node's view of one provider."""

    failing: bool = False
    throttled: bool = False
    """Its breaker is open because several recipients in a row were throttled."""
    rate_limited: bool = False
    in_flight: int = 0
    last_error: str | None = None


class Switches(Struct, frozen=True):
    """What holds for a provider on every node."""

    paused: bool = False
    throttle: Span = Span()
    cooldowns_until: int = 0
    """Until then some of its addresses may have a cooldown."""


class KnownProvider(Struct, frozen=True):
    route: str
    categories: list[str]
    concurrency: int
    rate: Rate


class NodeConfig(Struct, frozen=True):
    """What one node is set up to send."""

    providers: dict[str, KnownProvider]
    categories: dict[str, str]
    """The rules of each, as JSON."""
    required: list[str]

    def serving(self, route: str, category: str) -> list[str]:
        """In failover order. One that is set up for a whole channel serves all of its routes."""
        routes = route, channel_of(route)
        return [
            name
            for name, each in self.providers.items()
            if each.route in routes and category in each.categories
        ]


async def beat(tx: Transaction, node: int, report: dict[str, ProviderReport], config: NodeConfig) -> None:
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
    """0 for a node that has no row."""
    return int(await tx.value("SELECT beats FROM nodes WHERE id = :id FOR UPDATE", id=node) or 0)


async def claims(tx: Transaction) -> list[int]:
    """The tokens under which any node holds deliveries."""
    return await tx.column("SELECT DISTINCT claim FROM queue WHERE state = 'sending' AND claim >= 0")


async def reports(tx: Transaction) -> dict[int, dict[str, ProviderReport]]:
    rows = await tx.fetch("SELECT id, report FROM nodes")
    return {node: decoder(dict[str, ProviderReport]).decode(report) for node, report in rows}


async def configs(tx: Transaction) -> list[NodeConfig]:
    texts = await tx.column("SELECT DISTINCT config FROM nodes WHERE config IS NOT NULL")
    return [decoder(NodeConfig).decode(text) for text in texts]


async def remove(tx: Transaction, node: int) -> None:
    await tx.execute("DELETE FROM nodes WHERE id = :id", id=node)


async def end_frozen_transactions(tx: Transaction, seconds: int) -> int:
    """Ends those of Tidings that have waited this long for their node, and returns how many. PostgreSQL only.

    PostgreSQL's own timeout covers a node that froze between two statements. It does not cover one that froze
    between preparing and running one, or while reading an answer, which would keep its locks for ever.
    """
    sql = """
        SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE application_name = 'tidings' AND datname = current_database() AND usename = current_user
            AND state = 'active' AND state_change < clock_timestamp() - :seconds * interval '1 second'
            AND (wait_event = 'ClientRead' OR (wait_event = 'ClientWrite' AND backend_xid IS NOT NULL))
    """
    return sum(await tx.column(sql, seconds=seconds))


async def switches(tx: Transaction) -> dict[str, Switches]:
    rows = await tx.fetch(
        "SELECT name, paused, throttled_at, throttled_until, cooldowns_until FROM providers"
    )
    return {
        name: Switches(bool(paused), Span(start, end), cooling) for name, paused, start, end, cooling in rows
    }


async def set_paused(tx: Transaction, provider: str, paused: bool) -> None:
    await tx.execute(
        """
        INSERT INTO providers (name, paused) VALUES (:name, :paused)
        ON CONFLICT (name) DO UPDATE SET paused = excluded.paused, throttled_until = 0
        """,
        name=provider,
        paused=int(paused),
    )


async def throttle(tx: Transaction, provider: str, wait: Span) -> None:
    await tx.execute(
        """
        INSERT INTO providers (name, throttled_at, throttled_until) VALUES (:name, :at, :until)
        ON CONFLICT (name) DO UPDATE
        SET throttled_at = excluded.throttled_at, throttled_until = excluded.throttled_until
        WHERE excluded.throttled_until > providers.throttled_until
            OR excluded.throttled_until < providers.throttled_at
        """,
        name=provider,
        at=wait.start,
        until=wait.end,
    )
