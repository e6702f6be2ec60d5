"""SQLite's disk fills up, and a restart with a shorter `retention` makes room."""

import itertools
import subprocess
from contextlib import suppress

import pytest
from support import process
from support.node import eventually
from support.process import webhook

MB = 2**20

_keys = itertools.count()


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    try:
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk], check=True, capture_output=True
        )
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("Mounting a small file system needs root on Linux.")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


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


async def test_after_the_database_itself_has_filled_the_disk(small_disk, serve, gateway):
    node = await started(serve, gateway, small_disk)
    assert await fill(node)
    assert "shorter `retention`" in node.output
    await node.close()
    await assert_way_out(serve, gateway, small_disk)


@pytest.mark.parametrize("end", ["stop", "close"])
async def test_after_another_program_has_taken_the_last_byte(small_disk, serve, gateway, end):
    node = await started(serve, gateway, small_disk)
    assert not await fill(node, 20)
    with suppress(OSError), (small_disk / "log").open("wb", buffering=0) as log:
        for _ in range(24 * MB // 4096):
            log.write(b"x" * 4096)
    await getattr(node, end)()
    await assert_way_out(serve, gateway, small_disk)


async def test_under_a_limit_on_the_size_of_files(serve, gateway, tmp_path, monkeypatch):
    limited = tmp_path / "limited"
    limited.write_text(f'#!/bin/sh\nulimit -f {8 * MB // 512}\nexec "{process.COMMAND}" "$@"\n')
    limited.chmod(0o700)
    monkeypatch.setattr(process, "COMMAND", limited)
    node = await started(serve, gateway, tmp_path)
    assert await fill(node)
    await node.close()
    await assert_way_out(serve, gateway, tmp_path)
