"""Copies SQLite's write-ahead log into the database in a thread of its own.

In a large database those pages lie far apart, and the writer would spend much of its time waiting for them.
"""

import threading
from contextlib import suppress

import apsw

# All four are numbers of pages in the log.
_COPY_EVERY = 1000
_RESTART_FROM = 12_000
_RESTART_AT_THE_LATEST = 15_000
_FEW = 300


class Checkpointer:
    """Watches the log's length after each commit, and copies it before it grows too long."""

    def __init__(self, writer: apsw.Connection, own: apsw.Connection) -> None:
        own.pragma("synchronous", "full")
        own.pragma("fullfsync", True)
        self._own = own
        self._copied = 0
        self._closing = False
        self._wanted = threading.Event()
        self._copying = threading.Lock()
        self._thread = threading.Thread(target=self._run, name="tidings-checkpointer", daemon=True)
        self._thread.start()
        writer.set_wal_hook(self._after_commit)

    def close(self) -> None:
        self._closing = True
        self._wanted.set()
        self._thread.join()
        self._own.close()

    def _after_commit(self, writer: apsw.Connection, name: str, pages: int) -> int:
        if pages < self._copied:
            self._copied = 0
        behind = pages - self._copied
        # The log starts over only if all of it is copied when a write begins, so the writer copies the rest.
        if pages >= _RESTART_AT_THE_LATEST or (pages >= _RESTART_FROM and behind <= _FEW):
            self._copy(writer)
        elif behind >= _COPY_EVERY or pages >= _RESTART_FROM:
            self._wanted.set()
        return apsw.SQLITE_OK

    def _run(self) -> None:
        while self._wanted.wait() and not self._closing:
            self._wanted.clear()
            self._copy(self._own)

    def _copy(self, connection: apsw.Connection) -> None:
        with self._copying, suppress(apsw.Error):  # Nothing is lost, and the next commit tries again.
            self._copied = connection.wal_checkpoint()[1]
