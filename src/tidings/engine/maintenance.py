"""What an operator does to a database as a whole."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from tidings.config import Config
from tidings.engine.context import Context
from tidings.engine.duties.key_hashing import KeyHashing
from tidings.engine.inbox import keeping
from tidings.model.errors import ConfigError
from tidings.model.ids import notification_of
from tidings.store import audit as books
from tidings.store import campaigns, captures, copying, digests, queue, rehearsal, schema
from tidings.store.database import Database, Transaction, connect
from tidings.store.sqlite import Sqlite

_CHUNK = 500


@asynccontextmanager
async def _opened(location: str) -> AsyncIterator[Database]:
    db = await connect(location)
    try:
        yield db
    finally:
        await db.close()


@asynccontextmanager
async def _existing(config: Config) -> AsyncIterator[Database]:
    """A mistyped path must not become a new, empty database that passes every check."""
    if not config.is_postgres and not Path(config.database_location).exists():
        raise ConfigError(f"There is no database at {Path(config.database_location).resolve()}.")
    async with _opened(config.database_location) as db:
        yield db


async def require_database(config: Config) -> None:
    async with _existing(config) as db:
        await db.read(schema.require_current)


async def upgrade(config: Config) -> None:
    """Migrates a database that exists, and makes no new one."""
    async with _existing(config) as db:
        await db.write(_upgrade)


async def _upgrade(tx: Transaction) -> None:
    if await schema.version(tx):
        await schema.migrate(tx, "live")  # Only a new database would get that stamp.
    await schema.require_current(tx)


async def migrate(config: Config) -> tuple[int, int]:
    """Returns the schema's version before and after. A new database is stamped with the config's mode."""
    async with _opened(config.database_location) as db:
        before = await db.read(schema.version)
        await db.write(schema.migrate, "sandbox" if config.sandbox else "live")
        return before, await db.read(schema.version)


async def hash_plain_keys(context: Context) -> None:
    """Does now what a worker would do later, so that the next backup holds no login code."""
    hashing = KeyHashing(context)
    while await hashing.run():
        pass


async def audit(config: Config) -> books.Audit:
    async with _existing(config) as db:
        await db.read(schema.require_current)
        return await db.read(books.audit)


async def backup(config: Config, target: Path) -> None:
    if config.is_postgres:
        raise ConfigError("This backs up SQLite. For PostgreSQL use `pg_dump --schema tidings`.")
    async with _existing(config):
        await asyncio.to_thread(copying.back_up, Path(config.database_location), target)


async def copy(config: Config, url: str) -> dict[str, int]:
    """From the config's SQLite file to PostgreSQL. Returns each table's number of rows.

    The file is left as a sandbox, so that a node with the old config cannot send the open work too.
    """
    if config.is_postgres or not url.startswith(("postgresql://", "postgres://")):
        raise ConfigError('This copies from the SQLite file in `database` to a "postgresql://" URL.')
    async with _existing(config) as source, _opened(url) as target:
        assert isinstance(source, Sqlite)
        with source.exclusively():
            await source.write(_upgrade)
            copied = await target.write(copying.into_postgres, source.path)
            if await source.read(schema.mode) == "live":
                await source.write(rehearsal.begin)
            return copied


async def set_mode(context: Context, mode: schema.Mode) -> int | None:
    """Cancels all open work, then restamps. Returns how many deliveries that was; None if it had the mode.

    The stamp changes last, so an interrupted run leaves the old mode and can be repeated.
    """
    if await context.db.read(schema.mode) == mode:
        return None
    total = 0
    while (canceled := await context.db.alone(_cancel_or_restamp, context, mode)) is not None:
        total += canceled
    return total


async def _cancel_or_restamp(tx: Transaction, context: Context, mode: schema.Mode) -> int | None:
    """Returns how many deliveries it canceled, or None once it has restamped."""
    now = context.clock.now()
    sql = "SELECT id FROM queue ORDER BY id LIMIT :limit"
    if notifications := {*map(notification_of, await tx.column(sql, limit=_CHUNK))}:
        deliveries = await queue.lock_of_notifications(tx, notifications)
        await digests.remove_events(tx, notifications)  # Or their digests would still send them.
        for delivery in deliveries:  # Also the claimed ones: no node is left to settle them.
            delivery.end("suppressed", "canceled", now)
        await context.ledger.update(tx, deliveries)
        return len(deliveries)

    if unfinished := await tx.column("SELECT id FROM campaigns WHERE finished_at IS NULL"):
        for campaign in (await campaigns.load(tx, unfinished, lock=True)).values():
            canceled = replace(campaign, status="canceled", pause_reason=None, finished_at=now)
            await campaigns.save(tx, canceled)
            await campaigns.drop_cursors(tx, campaign.id)
            for follower in context.campaign_followers if campaign.status != "canceled" else ():
                await follower(tx, canceled)
        return 0  # A follower may have queued an event.

    if tx.dialect == "postgres":
        await tx.execute("DELETE FROM outbox")
        await tx.execute("DELETE FROM held_outbox")
    if mode == "sandbox":
        await rehearsal.begin(tx)
        return None

    if items := await rehearsal.inbox_items(tx, _CHUNK):
        await keeping.prune(tx, items)
        return 0
    if await captures.remove_oldest(tx, _CHUNK):
        return 0
    await rehearsal.end(tx)
    return None
