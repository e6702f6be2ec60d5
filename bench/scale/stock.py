"""Fills a database quickly: Tidings stores one row of each kind, and SQL copies it."""

import contextlib
import secrets
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import apsw
import psycopg

from bench.node import Node, token
from bench.rig import wait_for
from bench.suite import progress
from tidings.model.delivery import lane_of

_WEEK_US = 7 * 86_400 * 10**6


class Database:
    def __init__(self, node: Node) -> None:
        self.postgres = node.postgres is not None
        self._connection: Any
        if self.postgres:
            tuning = "-c search_path=tidings -c maintenance_work_mem=512MB"
            self._connection = psycopg.connect(node.location, autocommit=True, options=tuning)
        else:
            self._connection = apsw.Connection(node.location)
            self._connection.set_busy_timeout(10_000)
            self._connection.pragma("cache_size", -500_000)

    def run(self, sql: str) -> list[Any]:
        cursor = self._connection.execute(sql)
        return [] if self.postgres and cursor.description is None else cursor.fetchall()

    def close(self) -> None:
        self._connection.close()

    def hex(self, number: str, width: int) -> str:
        return f"lpad(to_hex({number}), {width}, '0')" if self.postgres else f"printf('%0{width}x', {number})"

    def copy(self, table: str, model: str, numbers: range, changes: dict[str, str]) -> None:
        """Copies the row that matches `model` once for each number, which `changes` know as `i`."""
        if self.postgres:
            columns = [each.name for each in self._connection.execute(f"TABLE {table} LIMIT 0").description]
            series = f"SELECT generate_series({numbers[0]}::bigint, {numbers[-1]})"
        else:
            columns = [row[1] for row in self.run(f"PRAGMA table_info({table})")]
            series = f"SELECT {numbers[0]} UNION ALL SELECT i + 1 FROM series WHERE i < {numbers[-1]}"
        self.run(f"CREATE TEMP TABLE model AS SELECT * FROM {table} WHERE {model}")
        with self._without_indexes(table):
            self.run(f"""
                WITH RECURSIVE series(i) AS ({series}) INSERT INTO {table}
                SELECT {", ".join(changes.get(column, column) for column in columns)}
                FROM model CROSS JOIN series
            """)
        self.run("DROP TABLE model")

    @contextlib.contextmanager
    def _without_indexes(self, table: str) -> Iterator[None]:
        """Drops the indexes meanwhile: building one afterwards is much quicker than growing it."""
        indexes = self.run(
            f"""SELECT indexname, indexdef FROM pg_indexes WHERE tablename = '{table}'
                AND indexname NOT IN (SELECT conname FROM pg_constraint)"""
            if self.postgres
            else f"SELECT name, sql FROM sqlite_schema WHERE tbl_name = '{table}' AND sql LIKE '% INDEX %'"
        )
        for name, _ in indexes:
            self.run(f"DROP INDEX {name}")
        yield
        for _, definition in indexes:
            self.run(definition)


@contextlib.contextmanager
def offline(node: Node, settings: str | None = None) -> Iterator[Database]:
    """Stops the node meanwhile, and leaves the database as quiet as one that grew slowly."""
    node.stop()
    with contextlib.closing(Database(node)) as db:
        if not db.postgres:
            db.run("PRAGMA journal_mode = off")
        yield db
        db.run("VACUUM ANALYZE" if db.postgres else "PRAGMA journal_mode = wal")
        if db.postgres:
            db.run("CHECKPOINT")
    node.start(settings)


def add_users(node: Node, total: int) -> None:
    """Copies `u0` until there are `total` users."""
    progress("Filling up to", total, "users")
    with offline(node) as db:
        [(present,)] = db.run("SELECT count(*) FROM users")
        changes = {
            "number": "i + 1",
            "id": "'u' || i",
            "profile": "replace(profile, 'u0', 'u' || i)",
            "devices": _with_token("devices", "i"),
        }
        db.copy("users", "id = 'u0'", range(present, total), changes)
        db.run(f"UPDATE meta SET value = '{total}' WHERE name = 'last_user'")


def send_model(node: Node, template: str, state: tuple[str, str | None], **fields: object) -> str:
    """Sends `u0` a notification, and returns its id once it has this status and reason."""
    request = {"idempotency_key": secrets.token_hex(), "user_id": "u0", "data": {"order": "1"}} | fields
    sent = node.call("POST", "/v1/notifications", request | {"template": template})["notification_id"]

    def settled() -> bool:
        [delivery] = node.call("GET", f"/v1/notifications/{sent}")["deliveries"]
        return (delivery["status"], delivery["reason"]) == state

    wait_for(settled, 10, f"a delivery that is {state}")
    return sent


def copy_notification(db: Database, model: str, count: int, users: int) -> None:
    """Spreads copies over the users and the past week, and keeps the counts right."""
    finished = db.run(f"SELECT 1 FROM history WHERE id > '{model}' AND id < '{model}~'")
    table, status = ("history", "sent") if finished else ("queue", "queued")
    progress("Storing", count, status, "deliveries")
    created = f"{int(time.time() - 60) * 10**6 - _WEEK_US} + i * {_WEEK_US // count}"
    new_id, user = f"{db.hex(created, 13)} || '{secrets.randbits(28):07x}'", f"(i * 7919 % {users})"
    key = f"{db.hex('i * 2654435761 % 4294967296', 8)} || '-{secrets.token_hex(4)}'"
    db.copy("submissions", f"id = '{model}'", range(count), {"id": new_id, "idempotency_key": key})
    changes = {
        "id": f"{new_id} || substr(id, {len(model) + 1})",
        "user_number": f"{user} + 1",
        "user_id": f"'u' || {user}",
        "address": _with_token("address", user),
        "profile": f"replace(profile, 'u0', 'u' || {user})",
        "finished_at": f"({created}) / 1000",
    }
    delivery = f"id > '{model}' AND id < '{model}~'"
    db.copy(table, delivery, range(count), changes)
    [(lane,)] = db.run(f"SELECT lane FROM {table} WHERE {delivery}")
    for counted in ("accepted", status):
        db.run(f"INSERT INTO count_deltas VALUES ('{lane_of(lane).scope}', '{counted}', '', {count}, 0)")


def size_bytes(node: Node) -> int:
    """Returns the database's size, without the write-ahead log."""
    with contextlib.closing(Database(node)) as db:
        pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return db.run("SELECT pg_database_size(current_database())" if db.postgres else pages)[0][0]


def wal_bytes(node: Node) -> int:
    if not node.postgres:
        return Path(node.location + "-wal").stat().st_size
    with contextlib.closing(Database(node)) as db:
        return int(db.run("SELECT sum(size) FROM pg_ls_waldir()")[0][0])


def _with_token(column: str, user: str) -> str:
    return f"replace({column}, '{token('u0')}', substr('u' || {user} || '{token('')}', 1, {len(token(''))}))"
