"""Feeds a file of users to the service in batches, and reports what became of each row."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Protocol

from msgspec import Struct

from tidings.cli import output
from tidings.model.codec import Given
from tidings.model.errors import InvalidError, TidingsError, UnavailableError
from tidings.model.features.imports import Imported, UserRecord
from tidings.model.limits import BATCH_ITEMS
from tidings.userfiles.cells import DateOrder
from tidings.userfiles.columns import BadRow
from tidings.userfiles.reading import Row, UserFile

_BATCH_BYTES = 2 * 1024 * 1024
_PROBLEMS_KEPT = 1000
_RETRY_SECONDS = (1, 2, 4, 8)


class Importer(Protocol):
    async def apply(
        self, records: Sequence[Given[UserRecord]], *, dry_run: bool = False
    ) -> list[Imported | TidingsError]: ...


class Source(Struct):
    file: BinaryIO
    size: int
    users: UserFile


class RowProblem(Struct):
    line: int
    code: str
    field: str | None
    detail: str


class Report(Struct, kw_only=True):
    """The result of an import, as `--json` prints it."""

    dry_run: bool
    encoding: str
    columns: dict[str, str]
    """The field that each column was read as."""
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    refused: int = 0
    kept_opt_outs: int = 0
    problems: list[RowProblem] = []
    """The first 1,000 problems. All of them go to standard error."""
    stopped: str | None = None

    def count(self, line: int, result: Imported | TidingsError) -> None:
        if isinstance(result, Imported):
            setattr(self, result.outcome, getattr(self, result.outcome) + 1)
            self.kept_opt_outs += result.kept_opt_out
            return
        self.refused += 1
        if len(self.problems) < _PROBLEMS_KEPT:
            self.problems.append(RowProblem(line, result.code, result.field, result.detail))
        output.note(f"line {line}: {result.detail}")

    def summarize(self) -> None:
        lines = [f"Read as {self.encoding}."]
        if self.columns:
            lines[0] += f" Columns: {', '.join(dict.fromkeys(self.columns.values()))}."
        lines.append(
            f"{self.created:,} created, {self.updated:,} updated, {self.unchanged:,} unchanged, "
            f"{self.refused:,} refused."
        )
        if self.refused:
            lines.append("Of a refused row, only the opt-outs that can be read are taken.")
        if self.kept_opt_outs:
            lines.append(f"Opt-outs that stay although the file says yes: {self.kept_opt_outs:,}.")
        if self.dry_run:
            lines.append("This was a dry run: nothing was stored.")
        for line in lines:
            output.say(line)


@contextmanager
def opened(path: Path, encoding: str | None, dates: DateOrder | None) -> Iterator[Source]:
    if not path.is_file():
        raise InvalidError(str(path), "is not a regular file." if path.exists() else "there is no such file.")
    try:
        with path.open("rb") as file:
            try:
                users = UserFile(file, name=path.name, encoding=encoding, dates=dates)
            except TidingsError as refusal:
                raise InvalidError(str(path), refusal.detail) from None
            yield Source(file, path.stat().st_size, users)
    except OSError as error:
        raise InvalidError(str(path), f"cannot be read: {error.strerror}.") from None


async def run_import(importer: Importer, source: Source, *, dry_run: bool) -> Report:
    report = Report(dry_run=dry_run, encoding=source.users.encoding, columns=source.users.columns)
    last_line = 0
    with output.progress() as progress:
        task = progress.add_task("Checking" if dry_run else "Importing", total=source.size)
        try:
            for batch in _batches(source):
                results = await _apply_with_retries(importer, [_to_send(row) for _, row in batch], dry_run)
                for (last_line, row), result in zip(batch, results, strict=True):
                    report.count(last_line, row.problem if isinstance(row, BadRow) else result)
                progress.update(task, completed=source.file.tell())
        except TidingsError as error:
            report.stopped = f"Stopped after line {last_line}: {error.detail} It is safe to run this again."
            output.note(f"Error: {report.stopped}")
    return report


def _to_send(row: Given[UserRecord] | BadRow) -> Given[UserRecord]:
    """Returns the record to send for a row.

    A bad row gets the unknown field `unreadable`, so the service refuses it too, but keeps its opt-outs.
    """
    return row.remains | {"unreadable": True} if isinstance(row, BadRow) else row


def _batches(source: Source) -> Iterator[list[Row]]:
    batch: list[Row] = []
    full_at = _BATCH_BYTES
    for row in source.users.rows:
        batch.append(row)
        # Asking for the position is a system call, too slow for every row.
        if len(batch) == BATCH_ITEMS or (len(batch) % 10 == 0 and source.file.tell() > full_at):
            yield batch
            batch, full_at = [], source.file.tell() + _BATCH_BYTES
    yield batch


async def _apply_with_retries(
    importer: Importer, records: Sequence[Given[UserRecord]], dry_run: bool
) -> list[Imported | TidingsError]:
    """Imports a batch, and retries through a short outage. Importing a record twice does no harm."""
    for seconds in _RETRY_SECONDS:
        with suppress(UnavailableError):
            return await importer.apply(records, dry_run=dry_run)
        await asyncio.sleep(seconds)
    return await importer.apply(records, dry_run=dry_run)
