"""`small_disk.py FOLDER BYTES ARGUMENTS` runs the `tidings` command as if that folder were a small disk.

Mounting a real one needs a right that containers lack. Here SQLite's writes fail as they do on a full disk,
and `shutil.disk_usage` tells what is left.
"""

import os
import shutil
import sys
from contextlib import suppress
from importlib.metadata import entry_points
from types import SimpleNamespace

import apsw


def used(folder):
    total = 0
    for entry in os.scandir(folder):
        with suppress(FileNotFoundError):
            total += entry.stat().st_size
    return total


class Disk(apsw.VFS):
    def __init__(self, folder, size):
        super().__init__("small disk", base="unix", makedefault=True)
        self._folder, self._size = folder, size

    def usage(self, path=None):
        return SimpleNamespace(total=self._size, free=max(self._size - used(self._folder), 0))

    def xOpen(self, name, flags):
        return File(self, name, flags)


class File(apsw.VFSFile):
    def __init__(self, disk, name, flags):
        super().__init__("unix", name, flags)
        self._disk = disk

    def xLock(self, level):
        try:
            super().xLock(level)
        except apsw.IOError:  # A read-only connection asks for a write lock as it closes, and expects a no.
            raise apsw.BusyError from None

    def xWrite(self, data, offset):
        growth = offset + len(data) - self.xFileSize()
        if growth > 0 and growth > self._disk.usage().free:
            raise apsw.FullError("database or disk is full")
        super().xWrite(data, offset)


if __name__ == "__main__":
    disk = Disk(sys.argv.pop(1), int(sys.argv.pop(1)))
    shutil.disk_usage = disk.usage
    sys.exit(entry_points(group="console_scripts")["tidings"].load()())
