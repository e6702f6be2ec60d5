"""The PostgreSQL driver. No state outlives a transaction, so it also works through PgBouncer."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from itertools import chain
from typing import Any, TypeVar

import asyncpg

from tidings.model.errors import ConfigError, UnavailableError
from tidings.store.database import Access, Database, P, Transaction, Work, number_too_large
from tidings.store.postgres_sql import LONG_SECONDS, PostgresTransaction
from tidings.store.right_of_way import RightOfWay

T = TypeVar("T")

_CONNECTIONS: dict[Access, int] = {"critical": 2, "write": 8, "bulk": 3, "read": 4}
_CONNECT_SECONDS = 5
_STATEMENT_SECONDS = 60
_SUSPICIOUS_SECONDS = 1.0
_PROBE_SECONDS = 3.0
_PLAN_SECONDS = 10
_CONFLICT_RETRIES = 10
_DEAD_ROWS_TO_VACUUM = 50_000

_RUNNING = {"application_name": "tidings"}
# A migration is refused beside nodes that run, but not beside those that start. Even a probe needs a name,
# or PgBouncer leaves it that of the connection's previous client.
_CONNECTING = {"application_name": "tidings (connecting)"}

_SETTINGS = {
    "search_path": "tidings",
    # A frozen node must not keep its locks.
    "idle_in_transaction_session_timeout": "5s",
    # Shorter than that. Otherwise a frozen node's waiting transactions would each get the lock and keep it.
    "lock_timeout": "4s",
    # The queue swings between empty and millions faster than statistics follow. Every statement here is
    # written to walk an index, so one plan is right at any size.
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "enable_material": "off",
    "jit": "off",
}
_SET = "".join(f"; SET LOCAL {name} = '{value}'" for name, value in _SETTINGS.items())
_BEGIN_READ = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY{_SET}"
# A 202 means on disk, even where an application that shares the server has chosen otherwise.
_DURABLE = (
    "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
)
_BEGIN_WRITE = f"BEGIN ISOLATION LEVEL READ COMMITTED{_SET}; {_DURABLE}"

# Another node got there first. The next run of the transaction sees what it did.
_CONFLICTS = (
    asyncpg.UniqueViolationError,
    asyncpg.DeadlockDetectedError,
    asyncpg.SerializationError,
    asyncpg.LockNotAvailableError,
)
_OUTAGES = (
    OSError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.ReadOnlySQLTransactionError,
    asyncpg.IdleInTransactionSessionTimeoutError,
)


def _unavailable(error: Exception) -> UnavailableError:
    return UnavailableError(f"The database is not available: {str(error) or 'it does not answer'}.")


class Postgres(Database):
    """A pool of connections, which reruns a transaction after a conflict and detects outages."""

    dialect = "postgres"
    batch_size = 400  # Enough calls to keep the node busy during the next claim's round trips.

    def __init__(self, url: str, *, pooled: bool) -> None:
        super().__init__(RightOfWay())
        self._url = url
        # Behind a pooler the next transaction may run on another backend, which lacks our statements.
        self._statements_cached = 0 if pooled else 256
        # Each kind of access has its own connections, so that reports and jobs cannot crowd out sends.
        self._slots = {access: asyncio.Semaphore(size) for access, size in _CONNECTIONS.items()}
        self._idle: dict[Access, list[asyncpg.Connection]] = {access: [] for access in _CONNECTIONS}
        self._busy: dict[asyncpg.Connection, float] = {}
        """The connections in use, each with the time at which it was taken."""
        self._pooled = pooled
        self._mode: str | None = None
        self._hangs = False
        self._closed = False
        self._watchdog = asyncio.create_task(self._watch())

    @classmethod
    async def connect(cls, url: str) -> "Postgres":
        try:
            connection = await asyncpg.connect(
                url,
                timeout=_CONNECT_SECONDS,
                command_timeout=_CONNECT_SECONDS,
                statement_cache_size=0,
                server_settings=_CONNECTING,
            )
        except _OUTAGES as error:
            raise _unavailable(error) from None
        except (asyncpg.PostgresError, asyncpg.InterfaceError, ValueError) as error:
            raise ConfigError(f"database: cannot connect to PostgreSQL: {error}") from None
        try:
            if connection.get_server_version().major < 15:
                raise ConfigError("database: Tidings needs PostgreSQL 15 or later.")
            if connection.get_settings().server_encoding != "UTF8":
                raise ConfigError("database: create the PostgreSQL database with ENCODING 'UTF8'.")
            async with connection.transaction():
                backend = await connection.fetchval("SELECT pg_backend_pid()")
            return cls(url, pooled=backend != connection.get_server_pid())
        except _OUTAGES as error:
            raise _unavailable(error) from None
        finally:
            connection.terminate()

    @asynccontextmanager
    async def _connection(self, access: Access) -> AsyncIterator[asyncpg.Connection]:
        async with self._slots[access]:
            connection = await self._take_connection(self._idle[access])
            self._busy[connection] = time.monotonic()
            try:
                yield connection
            except Exception as error:
                if isinstance(error, _OUTAGES) or connection.is_closed():
                    connection.terminate()
                    self._drop_idle()  # They went through the same outage.
                    raise _unavailable(error) from None
                if isinstance(error, asyncpg.LockNotAvailableError):
                    raise _unavailable(error) from None
                if isinstance(error, asyncpg.NumericValueOutOfRangeError) or isinstance(
                    error.__cause__, OverflowError
                ):
                    raise number_too_large() from error
                raise
            except BaseException:
                connection.terminate()
                raise
            finally:
                del self._busy[connection]
                if self._closed or connection.is_closed() or connection.is_in_transaction():
                    connection.terminate()
                else:
                    self._idle[access].append(connection)

    async def _take_connection(self, idle: list[asyncpg.Connection]) -> asyncpg.Connection:
        if self._closed:
            raise UnavailableError("Tidings has stopped.")
        if self._hangs:
            raise _unavailable(TimeoutError())
        while idle:
            if not (connection := idle.pop()).is_closed():
                return connection
        try:
            connection = await asyncpg.connect(
                self._url,
                timeout=_CONNECT_SECONDS,
                command_timeout=_STATEMENT_SECONDS,
                statement_cache_size=self._statements_cached,
                max_cached_statement_lifetime=_PLAN_SECONDS,
                server_settings=_RUNNING if self._mode else _CONNECTING,
            )
            try:
                await self._check_mode(connection)
            except BaseException:
                connection.terminate()
                raise
            return connection
        except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            self._hangs |= isinstance(error, TimeoutError)
            raise _unavailable(error) from None

    async def _check_mode(self, connection: asyncpg.Connection) -> None:
        """Raises UnavailableError if the database's mode has changed since this node started.

        `alone` cannot see a node that is cut off, so that node checks when it reconnects.
        """
        if (
            self._mode
            and (stamped := await connection.fetchval(_MODE, timeout=_CONNECT_SECONDS)) != self._mode
        ):
            raise UnavailableError(
                f"This became a {stamped} database while this node ran. Restart it in that mode."
            )

    async def _watch(self) -> None:
        """Probes the server while a transaction is slow, and drops all connections if it does not answer.

        So a slow statement may take its time, but nobody waits for a server that hangs.
        """
        while True:
            await asyncio.sleep(_SUSPICIOUS_SECONDS / 4)
            long_ago = time.monotonic() - _SUSPICIOUS_SECONDS
            if self._hangs or any(since < long_ago for since in self._busy.values()):
                self._hangs = not await self._answers()
                if self._hangs:
                    self._drop_idle()
                    for connection in list(self._busy):
                        connection.terminate()
                else:
                    await asyncio.sleep(_SUSPICIOUS_SECONDS)

    async def _answers(self) -> bool:
        """Tells whether the server answers a new connection in time. A refusal is an answer too."""
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                connection = await asyncpg.connect(
                    self._url, statement_cache_size=0, server_settings=_CONNECTING
                )
                try:
                    await connection.execute("SELECT 1")  # A pooler lets one in without asking the server.
                finally:
                    connection.terminate()
        except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            return not isinstance(error, TimeoutError)
        return True

    async def transact(self, access: Access, work: Callable[[Transaction], Coroutine[Any, Any, T]]) -> T:
        async with self._connection(access) as connection:
            has_nul = False
            for retries_left in reversed(range(_CONFLICT_RETRIES)):
                transaction = PostgresTransaction(
                    connection, None if access == "critical" else self.right_of_way, has_nul=has_nul
                )
                # After a failover an idle connection may lead nowhere, although the new server answers.
                await connection.execute(
                    _BEGIN_READ if access == "read" else _BEGIN_WRITE, timeout=_CONNECT_SECONDS
                )
                try:
                    result = await work(transaction)
                    await connection.execute("COMMIT")
                    break
                except Exception as error:
                    if isinstance(error, _OUTAGES) or connection.is_closed():
                        raise
                    await connection.execute("ROLLBACK")
                    if retries_left and isinstance(error, asyncpg.CharacterNotInRepertoireError):
                        has_nul = True  # Rare, so only now is every parameter searched.
                    elif not (retries_left and isinstance(error, _CONFLICTS)):
                        raise
        if transaction.pinned_mode:
            self._mode = transaction.pinned_mode
            self._drop_idle()  # Their `application_name` still says that the node is starting.
        for callback in transaction.on_commit:
            callback()
        return result

    async def join_as_worker(self) -> bool:
        return False

    async def alone(self, work: Work[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        if self._pooled:
            raise ConfigError("A pooler hides the other nodes. For this, connect to PostgreSQL itself.")

        async def checked(tx: Transaction) -> T:
            await tx.lock("schema")  # A node that starts now waits here.
            if await self._has_other_nodes(tx):
                raise ConfigError(
                    "Another Tidings is using this database. Stop every node first, whatever its role, "
                    "and have any pooler close its connections."
                )
            return await work(tx, *args, **kwargs)

        return await self.write(checked)

    async def _has_other_nodes(self, tx: Transaction) -> bool:
        for _ in range(10):  # A connection that was just closed is listed for a moment longer.
            own = [connection.get_server_pid() for connection in chain(*self._idle.values(), self._busy)]
            if not await tx.value(_OTHER_NODES, own=own):
                return False
            await tx.run_script("SELECT pg_sleep(0.03), pg_stat_clear_snapshot()")
        return True

    async def now(self) -> int | None:
        sql = "SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS bigint)"
        return int(await self.read(lambda tx: tx.value(sql)))

    async def tidy(self) -> None:
        # Autovacuum looks once a minute, by which time a busy queue has a million dead rows.
        for table in await self.read(lambda tx: tx.column(_BLOATED, dead=_DEAD_ROWS_TO_VACUUM)):
            async with self._connection("bulk") as connection:
                await connection.execute(
                    f"VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON, TRUNCATE OFF) tidings.{table}",
                    timeout=LONG_SECONDS,
                )

    async def statistics(self) -> dict[str, int]:
        [(size, dead_rows)] = await self.read(lambda tx: tx.fetch(_SIZES))
        return {"bytes": size, "queue_dead_rows": dead_rows}

    async def close(self) -> None:
        self._closed = True
        self._watchdog.cancel()
        idle = self._take_idle()
        await asyncio.gather(*(each.close(timeout=_CONNECT_SECONDS) for each in idle), return_exceptions=True)

    def _drop_idle(self) -> None:
        for connection in self._take_idle():
            connection.terminate()

    def _take_idle(self) -> list[asyncpg.Connection]:
        idle, self._idle = self._idle, {access: [] for access in _CONNECTIONS}
        return list(chain(*idle.values()))


# A vacuum reads each index whole, so a large queue waits for proportionally more dead rows.
_BLOATED = """
    SELECT name
    FROM (VALUES ('queue'), ('count_deltas'), ('campaign_cursors'), ('buckets'), ('windows')) AS t(name)
    WHERE pg_stat_get_dead_tuples(CAST(name AS regclass))
        > :dead + pg_stat_get_live_tuples(CAST(name AS regclass)) / 4
"""
_MODE = "SELECT value FROM tidings.meta WHERE name = 'mode'"
_OTHER_NODES = """
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = 'tidings' AND pid <> ALL(:own)
"""
_SIZES = """
    SELECT CAST(sum(pg_total_relation_size(oid)) AS bigint),
        pg_stat_get_dead_tuples(CAST('queue' AS regclass))
    FROM pg_class WHERE relnamespace = CAST('tidings' AS regnamespace) AND relkind = 'r'
"""
