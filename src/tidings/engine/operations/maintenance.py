"""What an operator does to a database as a whole."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from tidings.config import Config
from tidings.engine.core.wiring import Core
from tidings.engine.operations import consistency
from tidings.engine.privacy.key_hashing import HashPlainKeys
from tidings.engine.sandbox import mode_queries
from tidings.model.errors import ConfigError
from tidings.store import copying, schema
from tidings.store.connect import connect
from tidings.store.database import Database, Transaction
from tidings.store.sqlite import Sqlite


@asynccontextmanager
async def _opened(location: str) -> AsyncIterator[Database]:
    db = await connect(location)
    try:
        yield db
    finally:
        await db.close()


@asynccontextmanager
async def _existing(config: Config) -> AsyncIterator[Database]:
    """Opens a database that must exist already.

    A mistyped path must not become a new, empty database that passes every check.
    """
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
    """Creates or migrates the database, and returns the schema's version before and after.

    A new database is stamped with the config's mode.
    """
    async with _opened(config.database_location) as db:
        before = await db.read(schema.version)
        await db.write(schema.migrate, "sandbox" if config.sandbox else "live")
        return before, await db.read(schema.version)


async def hash_plain_keys(core: Core) -> None:
    """Hashes plain-text keys now, not later in a worker, so that the next backup holds no login code."""
    hashing = HashPlainKeys(core)
    while await hashing.run():
        pass


async def audit(config: Config) -> consistency.Audit:
    async with _existing(config) as db:
        await db.read(schema.require_current)
        return await db.read(consistency.audit)


async def backup(config: Config, target: Path) -> None:
    if config.is_postgres:
        raise ConfigError("This backs up SQLite. For PostgreSQL use `pg_dump --schema tidings`.")
    async with _existing(config):
        await asyncio.to_thread(copying.back_up, Path(config.database_location), target)


async def copy(config: Config, url: str) -> dict[str, int]:
    """Copies the config's SQLite file to PostgreSQL. Returns each table's number of rows.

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
                await source.write(mode_queries.stamp_as_sandbox)
            return copied
