"""Login codes take the critical accept queue, whichever process stored their template."""

import asyncio

import pytest
from support.node import eventually

from tidings.engine.content import critical_templates
from tidings.model.errors import TidingsError

ORDINARY = {"category": "transactional", "sms": {"text": "Hi"}}
CRITICAL = ORDINARY | {"category": "security"}


@pytest.fixture
def stall(monkeypatch):
    """Has a node's ordinary writes wait for the event that it returns."""
    go_on = asyncio.Event()

    def stall(node):
        db = node.tidings.core.db
        transact = db.transact

        async def stalled(access, work):
            if access in ("write", "bulk"):
                await go_on.wait()
            return await transact(access, work)

        monkeypatch.setattr(db, "transact", stalled)
        return go_on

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
    monkeypatch.setattr(critical_templates, "_REFRESH_SECONDS", -1)
    monkeypatch.setattr(critical_templates, "_TRUSTED_SECONDS", -1)
    node, other = await (await start()).seed(), await start()
    await node.tidings.templates.put("t", ORDINARY)
    await node.send("t")
    stall(node)
    for name in ("t", "new"):
        await other.tidings.templates.put(name, CRITICAL)
        await accepted(node, name)


async def test_a_full_queue_turns_no_code_away_however_new_its_template(start, monkeypatch):
    monkeypatch.setattr(critical_templates, "_REFRESH_SECONDS", 3600)
    monkeypatch.setattr(critical_templates, "_TRUSTED_SECONDS", 3600)
    node, other = await (await start()).seed(), await start()
    node.tidings.notifications._ordinary._room = 0
    await other.tidings.templates.put("t", CRITICAL)
    await node.send("t")
    await node.tidings.templates.put("t", ORDINARY)
    with pytest.raises(TidingsError) as refusal:
        await node.send("t")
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
