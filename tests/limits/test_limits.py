import asyncio
import random
from datetime import timedelta

import pytest
from support.node import START
from support.scripted import Scripted

from tidings.model.message import Failure, FailureScope, Fault


async def test_a_users_limit_delays_without_cost_and_lets_the_highest_priority_go_next(start):
    node = await (await start(limits={"sms": {"per_user": "2/h"}})).seed()
    sales = [await node.send("sale", channels=["sms"]) for _ in range(2)]
    await node.run()
    orders = [await node.send(channels=["sms"]) for _ in range(3)]
    await node.run()
    sales += [await node.send("sale", channels=["sms"]) for _ in range(2)]
    code = await node.send("code", data={"code": "493817"})
    await node.run()

    held = await node.delivery(orders[2])
    assert (held.status, held.reason, held.attempts) == ("queued", "rate_limited", 0)
    assert held.next_attempt_at == START + timedelta(minutes=30)
    for count in (6, 7, 8):
        await node.run(minutes=30)
        assert len(node["sms"].sent) == count
    assert [m.notification_id for m in node["sms"].sent] == [
        *sales[:2],
        *orders[:2],
        code,
        orders[2],
        *sales[2:],
    ]


async def test_a_notification_counts_once_however_many_devices_it_goes_to(start):
    node = await start(Scripted("push:fcm"), Scripted("push:apns"), limits={"push": {"per_user": "10/h"}})
    await node.seed()
    devices = [{"platform": "fcm", "token": token} for token in ("phone", "tablet")]
    await node.tidings.users.patch("ada", {"devices": [*devices, {"platform": "apns", "token": "ab" * 32}]})
    for _ in range(11):
        await node.send(channels=["push"])
    await node.run()

    assert (len(node["push-fcm"].sent), len(node["push-apns"].sent)) == (20, 10)


async def test_a_password_reset_takes_the_rate_that_a_campaign_must_leave(start):
    node = await (await start(Scripted("email", rate="10/s"))).seed()
    await node.add_users(50)
    await node.campaign()
    await node.run()
    await node.run(milliseconds=120)
    assert len(node["email"].sent) == 2

    first, second = [await node.send(priority="critical") for _ in range(2)]
    await node.run()
    assert [await node.outcome(each) for each in (first, second)] == [
        ("sent", None),
        ("queued", "rate_limited"),
    ]
    await node.run(milliseconds=120)
    assert [message.notification_id for message in node["email"].sent[2:]] == [first, second]


@pytest.mark.only("postgres")
async def test_four_workers_together_never_overshoot_a_bucket(start, clock):
    limits = {"sms": {"rate": "50/s"}, "push": {"per_user": "3/s"}}
    nodes = [
        await start(
            Scripted("email", rate="50/s", concurrency=2),
            Scripted("sms", concurrency=2),
            Scripted("push:fcm", "push", concurrency=2),
            limits=limits,
        )
        for _ in range(4)
    ]
    await nodes[0].seed()
    requests = [{"idempotency_key": str(i), "user_id": "ada", "template": "order"} for i in range(30)]
    await nodes[0].tidings.notifications.send_batch(requests)

    draw, began = random.Random(4), clock.now()
    for turn in range(1, 8):
        await asyncio.gather(*(node.run() for node in draw.sample(nodes, 4)))
        sent = {name: sum(len(node[name].calls) for node in nodes) for name in ("email", "sms", "push")}
        # A bucket for 50/s holds three, and every step is long enough to fill it.
        assert sent == {"email": 3 * turn, "sms": 3 * turn, "push": 3 + (clock.now() - began) // 334}
        clock.advance(milliseconds=draw.randrange(70, 250))


async def test_a_429_stops_the_provider_for_as_long_as_it_asks_and_costs_no_attempt(start):
    node = await (await start(Scripted("sms"))).seed()
    node["sms"].script(Failure(Fault.THROTTLED, "429 slow down", 30_000, FailureScope.ACCOUNT))
    first = await node.send()
    await node.run()
    second = await node.send()
    await node.run(seconds=29)

    assert len(node["sms"].calls) == 1
    assert await node.outcome(second) == ("queued", "rate_limited")
    assert (await node.tidings.providers.list()).items[0].status == "throttled"
    await node.run(seconds=1)
    assert len(node["sms"].sent) == 2
    assert (await node.delivery(first)).attempts == 1
