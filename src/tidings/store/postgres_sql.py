"""Runs the shared SQL on a PostgreSQL connection."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import count
from typing import Any

import asyncpg
import msgspec

from tidings.store.database import Row, Transaction
from tidings.store.right_of_way import RightOfWay
from tidings.store.shared_sql import JOIN, PARAMETER, ROWS_PARAMETER, UPDATE_KEY, check

LONG_SECONDS = 24 * 3600
"""The timeout for statements whose time grows with the data."""

_SEPARATOR = "\x1f"

_encode = msgspec.json.Encoder().encode


class PostgresTransaction(Transaction):
    """A transaction on one connection. After each statement it lets critical work go first."""

    dialect = "postgres"

    def __init__(
        self, connection: asyncpg.Connection, yields_to: RightOfWay | None = None, *, has_nul: bool = False
    ) -> None:
        super().__init__()
        self._bind = _bind_without_nul if has_nul else _bind
        self._connection = connection
        self._yields_to = yields_to

    async def fetch(self, sql: str, /, **parameters: Any) -> Sequence[Row]:
        rows: list[Row] = await self._connection.fetch(*self._bind(sql, parameters, True))
        if self._yields_to:
            await self._yields_to.opened()
        return rows

    async def execute(self, sql: str, /, **parameters: Any) -> int:
        status = await self._connection.execute(*self._bind(sql, parameters, False))
        if self._yields_to:
            await self._yields_to.opened()
        return int(status.rpartition(" ")[2])

    async def run_script(self, script: str) -> None:
        await self._connection.execute(script, timeout=LONG_SECONDS)

    async def load(self, table: str, columns: Sequence[str], rows: Iterable[Row]) -> int:
        """Streams rows into a table with COPY. Returns how many there were."""
        status = await self._connection.copy_records_to_table(
            table, columns=columns, records=rows, timeout=LONG_SECONDS
        )
        return int(status.rpartition(" ")[2])

    async def lock(self, name: str) -> None:
        self._yields_to = None  # The critical work that it would yield to may be waiting for this lock.
        await self.fetch("SELECT pg_advisory_xact_lock(hashtext('tidings'), hashtext(:name))", name=name)

    async def try_lock(self, name: str) -> bool:
        sql = "SELECT pg_try_advisory_xact_lock(hashtext('tidings'), hashtext(:name))"
        return bool(await self.value(sql, name=name))


def _bind(sql: str, parameters: dict[str, Any], returns_rows: bool) -> list[Any]:
    """Returns the translated statement, followed by its arguments."""
    statement, slots = _translate(sql, returns_rows)
    arguments: list[Any] = [statement]
    for name, kinds in slots:
        if not kinds:
            arguments.append(parameters[name])
            continue
        columns = list(zip(*parameters[name], strict=True)) or [()] * len(kinds)
        # asyncpg inspects each element of an array, which costs far more than PostgreSQL's splitting of text.
        for kind, column in zip(kinds, columns, strict=True):
            # `unnest` fills a short array up with nulls.
            all_null = len(kinds) > 1 and column and column[0] is None and column.count(None) == len(column)
            values = () if all_null else column
            if kind == "text":
                arguments += _joined_or_array(values)
            else:
                arguments.append(f"{{{_encode(values)[1:-1].decode()}}}")
    return arguments


def _joined_or_array(texts: Sequence[Any]) -> tuple[str | None, Sequence[str | None] | None]:
    """Returns the texts joined into one, or else as an array: if one is null or holds the separator."""
    try:
        joined = _SEPARATOR.join(texts)
    except TypeError:
        return None, texts
    return (joined, None) if joined and joined.count(_SEPARATOR) == len(texts) - 1 else (None, texts)


def _bind_without_nul(sql: str, parameters: dict[str, Any], returns_rows: bool) -> list[Any]:
    return without_nul(_bind(sql, parameters, returns_rows))


def without_nul(values: Iterable[Any]) -> list[Any]:
    """Replaces each NUL with U+FFFD.

    PostgreSQL cannot store a NUL, and one in a provider's answer must not keep a batch from settling.
    """
    cleaned = list(values)
    for i, value in enumerate(cleaned):
        if isinstance(value, str):
            cleaned[i] = value.replace("\0", "\ufffd")
        elif isinstance(value, list | tuple):
            cleaned[i] = without_nul(value)
    return cleaned


@lru_cache(maxsize=1024)
def _translate(sql: str, returns_rows: bool) -> tuple[str, list[tuple[str, list[str]]]]:
    """Returns the statement with numbered parameters, and each name's column types (none for a value)."""
    check(sql, returns_rows=returns_rows)
    slots: list[tuple[str, list[str]]] = []
    first_number: dict[str, int] = {}

    def number(name: str, kinds: list[str]) -> int:
        if name not in first_number:
            first_number[name] = 1 + sum(len(each) + each.count("text") or 1 for _, each in slots)
            slots.append((name, kinds))
        return first_number[name]

    def rows_from_arrays(match: re.Match[str]) -> str:
        columns = [column.split() for column in match[3].split(",")]
        numbers = count(number(match[1], [kind for _, kind in columns]))
        arrays = ", ".join(
            f"coalesce(string_to_array(${next(numbers)}, '{_SEPARATOR}'), ${next(numbers)})"
            if kind == "text"
            else f"${next(numbers)}::text::{kind}[]"
            for _, kind in columns
        )
        return f"unnest({arrays}) AS {match[2]}({', '.join(name for name, _ in columns)})"

    sql = _as_lookups(ROWS_PARAMETER.sub(rows_from_arrays, sql))
    return PARAMETER.sub(lambda match: f"${number(match[1], [])}", sql), slots


def _as_lookups(sql: str) -> str:
    """Rewrites joins so that each row is looked up in an index.

    Otherwise the planner may scan a table that was empty when it last looked, and is now large.
    """
    sql = JOIN.sub(r"\1 JOIN LATERAL (SELECT * FROM \2 \3 WHERE \4 OFFSET 0) \3 ON true", sql)
    return UPDATE_KEY.sub(r"\1 = ANY(ARRAY[\2])", sql.replace("CROSS JOIN LATERAL", "JOIN LATERAL"))
