"""Bulk work and slow readers beside the one writer."""

import asyncio
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import pytest
from support.node import KEY

from tidings.engine.operations.consistency import audit
from tidings.store import schema, sqlite

pytestmark = pytest.mark.only("sqlite")

MB = 2**20
LOG_KEPT = 64 * MB
"""The log starts over before it is this long, and a longer file is cut back to this."""


async def write_megabytes(node, count):
    for _ in range(count):
        await node.tidings.core.db.write(schema.put, f"ballast {uuid4()}", "x" * MB)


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
    audited = await node.tidings.core.db.read(audit)
    assert (audited.clean, audited.open, audited.pruned) == (True, 600, 601)


async def test_a_stalled_export_does_not_let_the_log_grow(node):
    await node.add_users(200, lambda i: {"attributes": {"notes": "x" * 50_000}})
    url = (await node.http()).base_url
    reader, writer = await asyncio.open_connection(url.host, url.port)
    writer.write(f"GET /v1/users?limit=200 HTTP/1.1\r\nauthorization: Bearer {KEY}\r\n\r\n".encode())
    assert b"200" in await reader.readline()

    await node.campaign(channels=["email"])
    await node.run()
    await write_megabytes(node, 70)

    assert 0 < await wal_bytes(node) < LOG_KEPT
    writer.transport.abort()


async def test_a_log_that_another_program_made_grow_shrinks_afterwards(start, database):
    node = await start()
    with closing(sqlite.open_read_only(Path(database))) as other, other:
        other.execute("SELECT count(*) FROM meta").fetchall()
        await write_megabytes(node, 70)
        assert await wal_bytes(node) > 69 * MB

    await write_megabytes(node, 3)
    assert await wal_bytes(node) <= LOG_KEPT
