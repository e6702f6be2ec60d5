"""Bulk work and slow readers beside the one writer."""

import asyncio
from contextlib import closing
from pathlib import Path

import pytest
from support.node import KEY

from tidings.engine.operations.consistency import audit
from tidings.store import sqlite, sqlite_log

pytestmark = pytest.mark.only("sqlite")

MB = 2**20


async def write_megabytes(node, count):
    for turn in range(count):
        await node.add_users(20, lambda i, turn=turn: {"attributes": {"notes": f"{turn:05}" * 10_000}})


async def wal_bytes(node):
    return (await node.tidings.core.db.statistics())["wal_bytes"]


@pytest.mark.only("sqlite", "postgres")
async def test_200_sends_at_once_get_in_during_a_sweep_and_an_import(node):
    await node.add_users(600)
    await node.campaign(channels=["email"])
    await node.run()
    http = await node.http()
    users = [{"id": f"new{i}", "email": f"new{i}@example.com", "topics": ["news"]} for i in range(1000)]
    send = {"user_id": "ada", "template": "order", "send_at": "2028-01-01T00:00:00Z"}

    _, imported, *sent = await asyncio.gather(
        node.run(days=31),
        http.post("/v1/users/import", json={"users": users}, timeout=60),
        *(
            http.post("/v1/notifications", json=send | {"idempotency_key": f"k{i}"}, timeout=60)
            for i in range(200)
        ),
    )

    assert [each["outcome"] for each in imported.json()["results"]] == ["created"] * 1000
    assert [each.status_code for each in sent] == [202] * 200
    books = await node.tidings.core.db.read(audit)
    assert (books.clean, books.open, books.pruned) == (True, 600, 601)


@pytest.fixture
def small_log(monkeypatch):
    """It starts over at 8 MB at the latest."""
    monkeypatch.setattr(sqlite_log, "_RESTART_FROM", 1500)
    monkeypatch.setattr(sqlite_log, "_RESTART_AT_THE_LATEST", 2000)


async def test_a_stalled_export_does_not_let_the_log_grow(small_log, node):
    await node.add_users(200, lambda i: {"attributes": {"notes": "x" * 50_000}})
    url = (await node.http()).base_url
    reader, writer = await asyncio.open_connection(url.host, url.port)
    writer.write(f"GET /v1/users?limit=200 HTTP/1.1\r\nauthorization: Bearer {KEY}\r\n\r\n".encode())
    assert b"200" in await reader.readline()

    await node.campaign(channels=["email"])
    await node.run()
    await write_megabytes(node, 30)

    assert 0 < await wal_bytes(node) < 20 * MB
    writer.transport.abort()


async def test_a_log_that_another_program_made_grow_shrinks_afterwards(
    small_log, start, database, monkeypatch
):
    monkeypatch.setattr(sqlite, "_WAL_BYTES_KEPT", 10 * MB)
    node = await start()
    with closing(sqlite.open_read_only(Path(database))) as other, other:
        other.execute("SELECT count(*) FROM meta").fetchall()
        await write_megabytes(node, 15)
        assert await wal_bytes(node) > 14 * MB

    await write_megabytes(node, 3)
    assert await wal_bytes(node) <= 10 * MB
