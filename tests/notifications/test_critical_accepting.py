"""Login codes take the critical accept queue, whichever process stored their template."""

import asyncio
from contextlib import ExitStack

import pytest
from support.database import intercepting
from support.node import eventually

from tidings.engine.content import critical_templates
from tidings.model.errors import TidingsError
from tidings.types import Attachment, NotificationRequest

ORDINARY = {"category": "transactional", "sms": {"text": "Hi"}}
CRITICAL = ORDINARY | {"category": "security"}


@pytest.fixture
def stall():
    """Has a node's ordinary writes wait for the event that it returns."""
    go_on = asyncio.Event()

    async def stalled(access, work, transact):
        if access in ("write", "bulk"):
            await go_on.wait()
        return await transact(access, work)

    def stall(node):
        stack.enter_context(intercepting(node.tidings, stalled))
        return go_on

    with ExitStack() as stack:
        yield stall
        go_on.set()


async def accepted(node, template):
    return await asyncio.wait_for(node.send(template), 20)


async def test_from_the_first_code_after_a_start_and_after_an_older_version_is_sent(start, stall):
    first = await (await start()).seed()
    await first.tidings.templates.put("t", ORDINARY)
    await first.send("t")
    await first.tidings.templates.put("t", CRITICAL)
    await first.close()

    node = await start()
    go_on = stall(node)
    await accepted(node, "t")
    go_on.set()
    await node.run()
    go_on.clear()
    await accepted(node, "t")
    go_on.set()


async def test_after_another_node_has_stored_the_template(start, stall, monkeypatch):
    # A node trusts the names that it has read for a second of real time.
    monkeypatch.setattr(critical_templates, "_REFRESH_SECONDS", -1)
    monkeypatch.setattr(critical_templates, "_TRUSTED_SECONDS", -1)
    node, other = await (await start()).seed(), await start()
    await node.tidings.templates.put("t", ORDINARY)
    await node.send("t")
    stall(node)
    for name in ("t", "new"):
        await other.tidings.templates.put(name, CRITICAL)
        await accepted(node, name)


async def test_a_full_queue_turns_no_code_away_however_new_its_template(start):
    node, other = await (await start()).seed(), await start()
    is_stuck, go_on = asyncio.Event(), asyncio.Event()

    async def stall_the_first_write(access, work, transact):
        if access == "write" and not is_stuck.is_set():
            is_stuck.set()
            await go_on.wait()
        return await transact(access, work)

    def send_large():
        file = Attachment(filename="a.pdf", content=bytes(10_000_000))
        request = NotificationRequest(user_id="nobody", template="order", attachments=[file])
        return asyncio.create_task(node.tidings.notifications.send(request, key="large"))

    with intercepting(node.tidings, stall_the_first_write):
        large = [send_large()]
        await is_stuck.wait()
        try:
            large += [send_large() for _ in range(12)]
            await asyncio.wait(large, return_when=asyncio.FIRST_COMPLETED)  # The queue is full.
            await other.tidings.templates.put("t", CRITICAL)
            await accepted(node, "t")
            await node.tidings.templates.put("t", ORDINARY)
            with pytest.raises(TidingsError) as refusal:
                await accepted(node, "t")
        finally:
            go_on.set()
            await asyncio.gather(*large, return_exceptions=True)
    assert refusal.value.code == "overloaded"


async def test_a_code_in_a_batch_goes_first_unless_it_depends_on_an_earlier_item(node, stall):
    code = {"template": "code", "data": {"code": "1"}}
    items = [
        {"template": "order", "user": {"id": "new", "phone": "+12025550144"}},
        code | {"user_id": "new"},
        code | {"user_id": "ada"},
        code | {"user_id": "nobody"},
    ]
    go_on = stall(node)
    requests = [item | {"idempotency_key": f"k{i}"} for i, item in enumerate(items)]
    batch = asyncio.create_task(node.tidings.notifications.send_batch(requests))

    async def stored():
        return (await node.tidings.notifications.list()).items

    [first] = await eventually(stored)
    go_on.set()
    *answers, refusal = await batch
    views = [await node.tidings.notifications.get(each.notification_id) for each in answers]
    assert [(each.template, each.user_id) for each in views] == [
        ("order", "new"),
        ("code", "new"),
        ("code", "ada"),
    ]
    assert (first.user_id, refusal.code) == ("ada", "unknown_user")
