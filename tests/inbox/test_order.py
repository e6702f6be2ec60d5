"""One user's items arrive in the order in which they were accepted, however their calls overlap."""

import asyncio

import pytest
from support.database import on_statements
from support.inbox import NOTE, deliver, with_inbox
from support.node import eventually
from support.scripted import Scripted

from tidings.engine.inbox.provider import InboxProvider


async def titles(node, user_id="ada"):
    return [item.title for item in reversed((await node.tidings.inbox.list(user_id, {"limit": 100})).items)]


async def test_an_item_that_overtakes_an_earlier_one_waits_for_it(start, monkeypatch):
    node = await with_inbox(await start(providers={}))
    send, looks = InboxProvider.send, []

    async def note_looks_for_earlier_items(sql, run):
        if "= '-inbox'" in sql:
            looks.append(sql)
        return await run()

    async def send_the_first_late(provider, message):
        if message.content["title"] == "0":
            await eventually(lambda: len(looks) > 1)
        return await send(provider, message)

    monkeypatch.setattr("tidings.engine.inbox.provider._PATIENCE_SECONDS", 60)
    monkeypatch.setattr(InboxProvider, "send", send_the_first_late)
    with on_statements(node.tidings, note_looks_for_earlier_items):
        await deliver(node, *range(5))

    assert await titles(node) == list("01234")


@pytest.mark.only("postgres")
async def test_an_item_that_is_stuck_on_another_node_holds_up_the_next_only_briefly(start):
    stuck = await with_inbox(await start(Scripted("inbox", "own", concurrency=1)))
    stuck["own"].hold()
    await stuck.run()
    await stuck.send("note", data={"title": "stuck"})
    await eventually(lambda: stuck["own"].calls)
    node = await start(providers={})
    node.clock.advance(milliseconds=1)  # Or the other node's id could sort first, and nothing would wait.
    await deliver(node, "next")

    assert await titles(node) == ["next"]


@pytest.mark.only("postgres")
async def test_two_nodes_keep_the_order(start, monkeypatch):
    monkeypatch.setattr("tidings.engine.inbox.provider._PATIENCE_SECONDS", 60)
    monkeypatch.setattr("tidings.engine.inbox.provider._SHORT_PATIENCE_SECONDS", 60)
    nodes = [await with_inbox(await start(providers={})) for _ in range(2)]
    for node in nodes:
        await node.run()
    for n in range(80):
        nodes[0].clock.advance(milliseconds=1)
        await nodes[n % 2].send("note", data={"title": str(n)})
    for node in nodes:
        await node.run()

    async def all_arrived():
        return len(await titles(nodes[0])) == 80

    await eventually(all_arrived)
    assert await titles(nodes[0]) == [str(n) for n in range(80)]


def batch(user_id, count, **fields):
    return [
        {
            "idempotency_key": f"{user_id}{n}",
            "user_id": user_id,
            "template": "note",
            "data": {"title": str(n)},
        }
        | fields
        for n in range(count)
    ]


async def test_a_stuck_item_is_waited_for_once_and_keeps_no_other_user_out(start, monkeypatch):
    node = await with_inbox(await start(providers={}))
    send, go_on = InboxProvider.send, asyncio.Event()

    async def send_or_hang(provider, message):
        if message.content["title"] == "stuck":
            await go_on.wait()
        return await send(provider, message)

    monkeypatch.setattr("tidings.engine.inbox.provider._PATIENCE_SECONDS", 60)
    monkeypatch.setattr(InboxProvider, "send", send_or_hang)
    await node.send("note", data={"title": "stuck"})
    await node.tidings.notifications.send_batch(batch("ada", 300) + batch("bob", 1))
    await node.tidings.start_worker()

    async def all_but_one_arrived():
        return (await node.tidings.inbox.count("ada")).unread == 300 and await titles(node, "bob")

    try:
        await eventually(all_but_one_arrived)
        assert await titles(node) == [str(n) for n in range(200, 300)]
    finally:
        go_on.set()


async def test_an_item_does_not_wait_for_one_that_is_queued_at_another_priority(start, monkeypatch):
    monkeypatch.setattr("tidings.engine.inbox.provider._PATIENCE_SECONDS", 60)
    node = await with_inbox(await start(providers={}))
    await node.tidings.templates.put("offer", NOTE | {"category": "marketing"})
    await node.tidings.hold.place()
    await node.send("offer", data={"title": "held"}, priority="normal")
    await node.send("note", data={"title": "low"}, priority="low")
    await node.tidings.start_worker()

    assert await eventually(lambda: titles(node)) == ["low"]
