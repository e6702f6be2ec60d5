"""SQLite's disk fills up, and a restart with a shorter `retention` makes room."""

import itertools
import sys

import pytest
from support import process, small_disk
from support.node import eventually
from support.process import webhook

MB = 2**20
DISK_BYTES = 24 * MB

_keys = itertools.count()


def run_under(monkeypatch, folder, script):
    """From now on a shell script starts the command."""
    command = folder / "command"
    command.write_text(f'#!/bin/sh\n{script} "$@"\n')
    command.chmod(0o700)
    monkeypatch.setattr(process, "COMMAND", command)


@pytest.fixture
def disk(tmp_path, monkeypatch):
    folder = tmp_path / "disk"
    folder.mkdir()
    run_under(
        monkeypatch, tmp_path, f'exec "{sys.executable}" -P "{small_disk.__file__}" "{folder}" {DISK_BYTES}'
    )
    return folder


async def accepts(node):
    request = {"template": "note", "to": {"pager": "ada"}, "data": {"padding": "x" * 20_000}}
    batch = [request | {"idempotency_key": str(next(_keys))} for _ in range(10)]
    reply = await node.http.post("/v1/notifications/batch", json={"notifications": batch}, timeout=60)
    return reply.is_success and all("notification_id" in each for each in reply.json()["results"])


async def started(serve, gateway, folder, **settings):
    providers = {"pager": webhook("pager", gateway.url)}
    return await serve(database=str(folder / "tidings.db"), providers=providers, **settings).ready()


async def fill(node, batches=500):
    """Returns whether a batch was refused."""
    await node.call("PUT", "/v1/templates/note", {"category": "transactional", "pager": {"text": "Hi"}})
    for _ in range(batches):
        if not await accepts(node):
            return True
    return False


async def assert_way_out(serve, gateway, folder):
    node = await started(serve, gateway, folder, retention="1s")
    for _ in range(3):
        await eventually(lambda: accepts(node), timeout=90)


async def test_after_the_database_itself_has_filled_the_disk(disk, serve, gateway):
    node = await started(serve, gateway, disk)
    assert await fill(node)
    assert "shorter `retention`" in node.output
    await node.close()
    await assert_way_out(serve, gateway, disk)


@pytest.mark.parametrize("end", ["stop", "close"])
async def test_after_another_program_has_taken_the_last_byte(disk, serve, gateway, end):
    node = await started(serve, gateway, disk)
    assert not await fill(node, 20)
    reserve = disk / "tidings.db-reserve"  # It is written a little at a time, once the database has data.
    await eventually(lambda: reserve.exists() and reserve.stat().st_size >= min(DISK_BYTES // 4, 16 * MB))
    (disk / "log").write_bytes(bytes(DISK_BYTES - small_disk.used(disk)))
    await getattr(node, end)()
    await assert_way_out(serve, gateway, disk)


async def test_under_a_limit_on_the_size_of_files(serve, gateway, tmp_path, monkeypatch):
    run_under(monkeypatch, tmp_path, f'ulimit -f {8 * MB // 512}\nexec "{process.COMMAND}"')
    node = await started(serve, gateway, tmp_path)
    assert await fill(node)
    await node.close()
    await assert_way_out(serve, gateway, tmp_path)
