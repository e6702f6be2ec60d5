"""Writes the fixtures of the current schema: `PYTHONPATH=tests python -m upgrade.make`.

Run it when a version with a new migration is released. It never replaces a fixture.
"""

import asyncio
import lzma
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import apsw
from support.node import START, Node
from support.postgres import Cluster, programs
from support.reporting import Reporting, report
from support.scripted import TRANSIENT, Scripted

from tidings.model.clock import ManualClock
from tidings.store import schema

FOLDER = Path(__file__).parent
TOMORROW = "2027-01-15T12:00:00Z"
SETTINGS = {"retry": {"max_attempts": 2}, "limits": {"sms": {"per_user": "100/h"}}}
_SAYS = {"text": "{{ what }}"}
_TEMPLATES = {
    "note": {"sms": _SAYS, "dedupe_window": "7d", "locales": {"de": {"sms": {"text": "{{ what }}!"}}}},
    "letter": {"email": {"subject": "Hi", "layout": "shop", **_SAYS}},
    "news": {"inbox": {"title": "{{ what }}"}},
    "comments": {"digest": {"window": "1h"}, "sms": {"text": "{{ count }} comments"}},
    "ride": {
        "push": {"body": "{{ what }}"},
        "sms": _SAYS,
        "steps": [{"channel": "push"}, {"channel": "sms", "after": "1h", "unless": "delivered"}],
    },
}


async def open_node(database, clock):
    providers = [Reporting("email", by_provider_id=True), Scripted("sms"), Scripted("push:fcm", "push")]
    return await Node(database, clock, providers, SETTINGS).open()


async def _people(node):
    tidings = node.tidings
    await node.seed()
    await node.add_users(10, lambda i: {"timezone": "Europe/Berlin", "attributes": {"plan": "pro"}})
    await tidings.topics.subscribe_all("offers", ["u0", "u1", "u2", "u3"])
    await tidings.preferences.patch("u0", {"categories": {"marketing": False}})
    await tidings.blocks.add({"channel": "email", "address": "u1@example.com"})
    await tidings.templates.put_layout("shop", {"text": "{{ content }} (Shop)"})
    for name, template in _TEMPLATES.items():
        await tidings.templates.put(name, {"category": "transactional", **template})
    await (await node.http()).post("/v1/keys", json={"name": "shop", "scopes": ["send"]})


async def _finished_work(node):
    await node.send("note", idempotency_key="first", data={"what": "finished"})
    await node.send("code", data={"code": "123456"})
    await node.send("news", data={"what": "unread"})
    await node.campaign(channels=["email"])
    await node.run()
    await report(
        node,
        "email",
        {"kind": "delivered", "delivery_id": node["email"].sent[0].id},
        {"kind": "bounced", "provider_id": "not-known-yet"},
    )
    await node.tidings.users.delete("u9")
    node["sms"].script(TRANSIENT, TRANSIENT)
    await node.send("note", data={"what": "dead letter"})
    await node.run()
    await node.run(seconds=5)


async def _open_work(node):
    attachment = {"filename": "a.txt", "content_type": "text/plain", "content": "SGk="}
    await node.send("letter", data={"what": "scheduled"}, send_at=TOMORROW, attachments=[attachment])
    await node.send("ride", data={"what": "second step"})
    for _ in range(3):
        await node.send("comments")
    offer = {"channels": ["email"], "audience": {"topics": ["offers"]}, "data": {"what": "offer"}}
    await node.campaign(**offer, send_at=TOMORROW)
    await node.run()
    node["sms"].script(TRANSIENT)
    await node.send("note", data={"what": "retried"})
    await node.run()


async def _unseen_work(node):
    await node.send("note", data={"what": "just accepted"})


async def _fill(database):
    clock = ManualClock(START)
    for part in (_people, _finished_work, _open_work, _unseen_work):
        node = await open_node(database, clock)
        try:
            await part(node)
        finally:
            await node.close()


async def _sqlite():
    with tempfile.TemporaryDirectory() as folder:
        await _fill(f"{folder}/tidings.db")
        with closing(apsw.Connection(f"{folder}/tidings.db")) as connection:
            connection.execute("VACUUM INTO ?", [f"{folder}/small.db"])
        return Path(folder, "small.db").read_bytes()


async def _postgres():
    with Cluster() as cluster:
        await _fill(cluster.url)
        command = [programs() / "pg_dump", "--schema", "tidings", "--no-owner", "--inserts", cluster.url]
        dump = await asyncio.to_thread(subprocess.check_output, command)
    # Without psql's own commands, any driver can load it.
    return b"".join(line for line in dump.splitlines(keepends=True) if not line.startswith(b"\\"))


def make():
    for suffix, write in {"db": _sqlite, "sql": _postgres}.items():
        target = FOLDER / f"schema-{len(schema.migrations('sqlite')):04}.{suffix}.xz"
        if not target.exists():
            target.write_bytes(lzma.compress(asyncio.run(write())))
            print(f"Wrote {target} ({target.stat().st_size:,} bytes).")


if __name__ == "__main__":
    make()
