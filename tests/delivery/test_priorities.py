from collections import Counter

import pytest
from support.node import TEMPLATES, eventually
from support.scripted import Scripted

from tidings.model.category import Priority

SHARES = {Priority.HIGH: 80, Priority.NORMAL: 15, Priority.LOW: 5}
pytestmark = pytest.mark.only("sqlite")


async def queue_up(node, priority, count):
    request = {"user_id": "ada", "template": "order", "priority": priority.label}
    await node.tidings.notifications.send_batch(
        [request | {"idempotency_key": f"{priority.label}-{i}"} for i in range(count)]
    )


def assert_shared(messages, priorities):
    served, total = Counter(each.priority for each in messages), sum(SHARES[each] for each in priorities)
    for priority in priorities:
        assert served[priority] == pytest.approx(len(messages) * SHARES[priority] / total, rel=0.2), served


@pytest.mark.parametrize(
    ("concurrency", "count", "priorities"),
    [
        (1, 120, [*SHARES]),
        (2, 200, [*SHARES]),
        (3, 200, [Priority.HIGH, Priority.LOW]),
        (3, 100, [Priority.NORMAL, Priority.LOW]),
        (200, 1000, [*SHARES]),
    ],
)
async def test_priorities_share_the_slots_by_weight(start, concurrency, count, priorities):
    node = await (await start(Scripted("sms", concurrency=concurrency))).seed()
    for priority in priorities:
        await queue_up(node, priority, count if priority is priorities[0] else count // 3)
    await node.run()

    assert_shared(node["sms"].calls[:count], priorities)


@pytest.mark.parametrize(
    ("rate", "step", "count", "priorities"),
    [
        ("10/s", 112, 70, [*SHARES]),
        ("10/s", 112, 24, [Priority.NORMAL, Priority.LOW]),
        ("200/s", 25, 110, [*SHARES]),
        ("200/s", 25, 60, [Priority.NORMAL, Priority.LOW]),
    ],
)
async def test_priorities_share_a_binding_rate_by_weight(start, rate, step, count, priorities):
    node = await (await start(Scripted("sms", rate=rate))).seed()
    for priority in priorities:
        await queue_up(node, priority, 120)
    while len(node["sms"].calls) < count:
        await node.run(milliseconds=step)

    assert_shared(node["sms"].calls, priorities)


async def test_critical_takes_the_first_slot_that_comes_free(start):
    node = await (await start(Scripted("sms", concurrency=3), categories={"security": {"cap": False}})).seed()
    sms = node["sms"]
    sms.hold()
    for priority in SHARES:
        await queue_up(node, priority, 30)
    await node.tidings.start_worker()
    await eventually(lambda: len(sms.calls) == 3)

    for _ in range(25):  # Long enough for the others to be owed a slot.
        code, seen = await node.send("code", data={"code": "493817"}), len(sms.calls)
        for expected in (seen + 1, seen + 2):
            sms.release(1)
            await eventually(lambda expected=expected: len(sms.calls) == expected)
        assert sms.calls[seen].notification_id == code


@pytest.mark.only("sqlite", "postgres")
async def test_a_campaign_on_a_slow_provider_leaves_a_slot_for_a_login_code(start):
    node = await (await start(Scripted("email", concurrency=10))).seed()
    email = node["email"]
    email.hold()
    await node.add_users(100)
    await node.campaign()
    await queue_up(node, Priority.NORMAL, 20)
    await node.tidings.start_worker()
    await eventually(lambda: len(email.calls) >= 9)

    code = await node.send(priority="critical")
    await eventually(lambda: code in {message.notification_id for message in email.calls})
    assert len(email.calls) == 10


@pytest.mark.only("sqlite", "postgres")
@pytest.mark.parametrize("concurrency", [1, 8])
async def test_a_priority_is_first_in_first_out_across_categories(start, concurrency):
    node = await start(Scripted("sms", concurrency=concurrency), categories={"alerts": {"priority": "high"}})
    await node.seed()
    await node.tidings.templates.put("alert", TEMPLATES["order"] | {"category": "alerts"})
    sent = [await node.send("alert" if i % 3 else "order") for i in range(20)]
    await node.run()

    assert [message.notification_id for message in node["sms"].calls] == sent


async def test_a_campaign_takes_turns_with_the_other_work_of_its_priority(start):
    node = await (await start(Scripted("email", concurrency=1))).seed()
    await node.tidings.providers.pause("email")
    await node.add_users(20)
    await queue_up(node, Priority.LOW, 20)
    await node.send("sale")
    campaign_id = await node.campaign()
    await node.run()
    await node.tidings.providers.resume("email")
    await node.run()

    assert sum(message.id.startswith(campaign_id) for message in node["email"].calls[:20]) == 10
