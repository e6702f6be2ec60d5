"""A sweep reads 200 rows at a time, so the tests that use hundreds of users cross its chunks."""

import asyncio

import pytest
from support.database import intercepting
from support.scripted import TRANSIENT, Scripted

from tidings.engine.delivery import cooldown_queries
from tidings.engine.operations.consistency import audit
from tidings.model.errors import NotFoundError
from tidings.policy.cooldowns import Cooldown

FILE = {"filename": "a.txt", "content_type": "text/plain", "content": "aGk="}


async def sizes(node, *tables):
    db = node.tidings.core.db
    return [await db.read(lambda tx, t=table: tx.value(f"SELECT count(*) FROM {t}")) for table in tables]


async def test_finished_work_goes_after_retention_and_the_counts_still_balance(start):
    node = await (await start(sandbox={})).seed()
    await node.add_users(220)
    sent = await node.send(channels=["email"], attachments=[FILE])
    campaign = await node.campaign(channels=["email"])
    tables = "history", "captures", "submissions", "attachments", "campaigns", "counts WHERE scope < 'a'"
    await node.run()
    await node.run(days=29, hours=23)
    assert (await sizes(node, *tables))[:5] == [222, 222, 2, 1, 1]

    await node.run(hours=1)
    assert await sizes(node, *tables) == [0] * 6
    for gone in (node.tidings.notifications.get(sent), node.tidings.campaigns.get(campaign)):
        with pytest.raises(NotFoundError):
            await gone
    found = await node.tidings.core.db.read(audit)
    assert (found.problems, found.accepted, found.pruned) == ([], 222, 222)


async def test_work_that_waits_longer_than_retention_is_sent_and_kept_from_then_on(node):
    scheduled = await node.send(channels=["sms"], send_at="2027-02-28T12:00:00Z", data={"what": "later"})
    paused = await node.campaign(channels=["email"])
    await node.tidings.campaigns.pause(paused)
    await node.run(days=40)
    await node.tidings.campaigns.resume(paused)
    await node.run()
    await node.run(days=5)
    await node.run(days=24)

    assert [message.content for message in node["sms"].sent] == [{"text": "Hello later"}]
    assert (await node.tidings.campaigns.get(paused)).counts["sent"] == 1
    await node.run(days=1)
    assert await node.outcome(scheduled) == ("sent", None)
    assert await sizes(node, "history", "submissions", "campaigns") == [1, 1, 0]
    await node.run(days=5)
    assert await sizes(node, "history", "submissions") == [0, 0]


async def test_a_notification_stays_whole_while_any_of_it_is_open(start):
    node = await (await start(retention="1h", idempotency_ttl="1h")).seed()
    node["sms"].answer = TRANSIENT
    sent = await node.send(channels=["email", "sms"])
    await node.run()
    await node.run(hours=2)

    assert [each.status for each in await node.deliveries(sent)] == ["sent", "queued"]


async def test_a_key_outlives_a_short_retention_but_the_data_does_not(start):
    node = await (await start(retention="1d")).seed()
    request = {"idempotency_key": "k", "channels": ["email"], "data": {"what": "x"}, "attachments": [FILE]}
    first = await node.send(**request)
    await node.run()
    await node.run(days=2)

    assert await sizes(node, "history", "submissions WHERE data IS NOT NULL", "attachments") == [0, 0, 0]
    assert await node.send(**request) == first
    with pytest.raises(NotFoundError):
        await node.tidings.notifications.get(first)
    await node.run(days=5)
    assert await sizes(node, "submissions") == [0]
    assert await node.send(**request) != first


async def test_limits_and_remembered_content_go_only_once_they_have_lapsed(start):
    node = await start(Scripted("email", rate="10000/s"), limits={"email": {"per_user": "1/h"}})
    await node.add_users(220)
    template = {"category": "transactional", "dedupe_window": "1h", "email": {"subject": "s", "text": "t"}}
    await node.tidings.templates.put("once", template)
    for half in (range(110), range(110, 220)):
        await asyncio.gather(*(node.send("once", user_id=f"u{i}") for i in half))
        await node.run()
        await node.run(minutes=40)

    assert await sizes(node, "recent_content", "user_buckets", "buckets") == [110, 110, 0]
    await node.run(minutes=40)
    assert await sizes(node, "recent_content", "user_buckets") == [0, 0]


async def test_sends_are_accepted_between_the_chunks_of_a_large_sweep(node):
    await node.add_users(500)
    await node.campaign(channels=["email"])
    await node.run()
    left = [501]

    async def send_after_each_chunk(access, work, transact):
        result = await transact(access, work)
        if access == "bulk" and await sizes(node, "history") != left[-1:]:
            await asyncio.gather(*(node.send(send_at="2028-01-01T00:00:00Z") for _ in range(5)))
            left.extend(await sizes(node, "history"))
        return result

    with intercepting(node.tidings, send_after_each_chunk):
        await node.run(days=31)

    assert any(0 < each < 501 for each in left)
    assert left[-1] == 0
    assert (await node.tidings.core.db.read(audit)).problems == []


@pytest.mark.only("postgres")
async def test_nodes_that_sweep_together_count_each_delivery_once(node, start):
    other = await start()
    await node.add_users(900)
    await node.campaign(channels=["email"])
    await node.run()
    node.clock.advance(days=31)
    for _ in range(2):
        await asyncio.gather(node.run(minutes=2), other.run())

    found = await node.tidings.core.db.read(audit)
    assert (found.problems, found.pruned) == ([], 901)


async def test_a_cooldown_goes_once_its_wait_and_its_reserved_slots_have_passed(node):
    now = node.clock.now()
    over = Cooldown(now - 1000, ends_at=now, is_room=0)
    waiting = Cooldown(now - 1000, ends_at=now + 1000, is_room=0)
    reserved = Cooldown(now - 120_000, ends_at=now - 60_000, is_room=1, next_wake_at=now + 1000)
    await node.tidings.core.db.write(cooldown_queries.save, "sms", dict(enumerate([over, waiting, reserved])))
    await node.run()
    assert await sizes(node, "cooldowns") == [2]
    await node.run(minutes=2)
    assert await sizes(node, "cooldowns") == [0]
