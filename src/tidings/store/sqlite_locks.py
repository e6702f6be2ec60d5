"""The locks by which processes on one SQLite database see each other.

Each has a file of its own, because closing any descriptor of the database drops SQLite's locks.
"""

import fcntl
import os
from pathlib import Path


def open_lock(database: Path | str, name: str) -> int:
    return os.open(f"{database}-{name}", os.O_CREAT | os.O_RDWR, 0o600)


def try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def has_worker(database: Path | str) -> bool:
    descriptor = open_lock(database, "worker")
    try:
        return not try_lock(descriptor, fcntl.LOCK_SH)
    finally:
        os.close(descriptor)
