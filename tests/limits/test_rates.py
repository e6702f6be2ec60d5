"""Rates with long periods, with multiples, and with a clock that steps back."""

from datetime import timedelta

import pytest
from support.node import START
from support.scripted import Scripted

from tidings.model.errors import ConfigError

SMS = {"channels": ["sms"]}


def phone(number):
    return f"+4915112{number:06d}"


async def send_many(node, count, template="code", first=0):
    """Sends each to another number."""
    requests = [
        {"idempotency_key": f"{template}{i}", "template": template, "to": {"sms": phone(i)}, **SMS}
        | {"data": {"code": "493817"}}
        for i in range(first, first + count)
    ]
    await node.tidings.notifications.send_batch(requests)


async def limited(start, where, rate):
    if where == "provider":
        return await (await start(Scripted("sms", rate=rate))).seed()
    return await (await start(Scripted("sms"), limits={"sms": {where: rate}})).seed()


@pytest.mark.parametrize(
    ("where", "rate", "template", "count", "sent"),
    [
        ("rate", "1000/d", "code", 150, 150),
        ("provider", "100/h", "code", 130, 100),
        ("rate", "5/10m", "code", 7, 5),
        ("provider", "20/2s", "code", 30, 20),
    ],
)
async def test_urgent_work_spends_what_the_period_has_left_at_once(start, where, rate, template, count, sent):
    node = await limited(start, where, rate)
    await send_many(node, count, template)
    await node.run()
    assert len(node["sms"].sent) == sent


@pytest.mark.parametrize("where", ["provider", "rate"])
@pytest.mark.parametrize(("rate", "orders", "codes"), [("100/d", 96, 4), ("25/10m", 24, 1)])
async def test_order_updates_leave_a_part_of_the_period_to_codes(start, where, rate, orders, codes):
    node = await limited(start, where, rate)
    await send_many(node, 110, "order")
    await node.run()
    await node.run(minutes=1)
    assert len(node["sms"].sent) == orders

    await send_many(node, 10)
    await node.run()
    assert [each.category for each in node["sms"].sent[orders:]] == ["security"] * codes


async def test_order_updates_move_to_the_next_provider_and_codes_use_what_each_has_kept(start):
    node = await (await start(Scripted("sms", "a", rate="25/d"), Scripted("sms", "b", rate="25/d"))).seed()
    await send_many(node, 60, "order")
    await node.run()
    assert [len(node[name].sent) for name in "ab"] == [24, 24]

    await send_many(node, 2)
    await node.run()
    assert [len(node[name].sent) for name in "ab"] == [25, 25]


async def test_a_long_campaign_leaves_room_for_order_updates(start):
    node = await limited(start, "rate", "100/h")
    await node.add_users(300, lambda i: {"phone": phone(1000 + i)})
    await node.campaign(**SMS)
    for _ in range(70):
        await node.run(minutes=1)
    order = await node.send(**SMS)
    await node.run()
    assert await node.outcome(order) == ("sent", None)


async def test_no_period_holds_more_than_its_count_even_after_a_restart(start):
    node = await limited(start, "rate", "10/h")
    await send_many(node, 4, "order")
    await node.run()
    await node.close()

    node = await limited(start, "rate", "10/h")
    node.clock.advance(minutes=40)
    await send_many(node, 30, "order", first=4)
    for minutes, sent in [(0, 6), (19, 6), (1, 10), (39, 10), (1, 16)]:
        await node.run(minutes=minutes)
        assert len(node["sms"].sent) == sent


async def test_a_campaign_stays_spread_and_leaves_the_days_rest_to_codes(start):
    node = await limited(start, "rate", "200/d")
    await node.add_users(300, lambda i: {"phone": phone(1000 + i)})
    await node.campaign(**SMS)
    await node.run()
    assert len(node["sms"].sent) == 8

    for _ in range(10):
        await node.send(**SMS)
        await node.run()
    await send_many(node, 190)
    await node.run()
    assert [m.category for m in node["sms"].sent[8:]] == ["transactional"] * 10 + ["security"] * 182


@pytest.mark.parametrize(("bulk", "rate"), [("low", "3/h"), ("normal", "3/10m")])
async def test_bulk_never_spends_the_per_user_allowance_of_urgent_work(start, bulk, rate):
    node = await limited(start, "per_user", rate)
    for _ in range(5):
        await node.send(priority=bulk, **SMS)
    await node.run()
    orders = [await node.send(**SMS) for _ in range(4)]
    await node.run()

    assert [(await node.outcome(each))[1] for each in orders] == [None, None, None, "rate_limited"]
    assert len(node["sms"].sent) == 6


async def test_urgent_work_still_counts_against_bulk(start):
    node = await limited(start, "per_user", "1/h")
    await node.send(**SMS)
    await node.run()
    later = await node.send(priority="low", **SMS)
    await node.run()
    assert (await node.delivery(later)).next_attempt_at == START + timedelta(hours=1)


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(
    ("where", "rate"), [("provider", "100/s"), ("rate", "100/m"), ("rate", "1000/d"), ("per_user", "2/m")]
)
async def test_sending_goes_on_when_the_clock_steps_back(start, where, rate, restart):
    node = await limited(start, where, rate)
    await node.send(priority="normal", **SMS)
    await node.run()
    node.clock.advance(days=-2)
    if restart:
        await node.close()
        node = await limited(start, where, rate)
    after = await node.send(priority="normal", **SMS)
    await node.run()
    assert await node.outcome(after) == ("sent", None)


@pytest.mark.parametrize("where", ["provider", "rate", "per_user"])
async def test_a_spent_rate_neither_gains_nor_loses_by_a_step_back(start, where):
    node = await limited(start, where, "1/m")
    await node.send(**SMS)
    await node.run()
    node.clock.advance(minutes=-10)
    await node.send(**SMS)
    for seconds, sent in [(0, 1), (59, 1), (1, 2)]:
        await node.run(seconds=seconds)
        assert len(node["sms"].sent) == sent


async def test_a_campaign_keeps_its_pace_when_the_clock_steps_back(node):
    await node.add_users(9)
    node.clock.advance(hours=1)
    await node.campaign(channels=["email"], rate="1/10s")
    await node.run()
    await node.run(minutes=-10)
    for sent in (2, 3):
        await node.run(seconds=10)
        assert len(node["email"].sent) == sent


@pytest.mark.only("sqlite")
async def test_an_api_keys_rate_may_name_a_multiple(node):
    http = await node.http()
    key = (await http.post("/v1/keys", json={"name": "slow", "scopes": ["read"], "rate": "2/10m"})).json()
    headers = {"authorization": f"Bearer {key['key']}"}
    answers = [await http.get("/v1/users/ada", headers=headers) for _ in range(3)]
    assert [each.status_code for each in answers] == [200, 200, 429]
    assert answers[-1].headers["retry-after"] == "300"


@pytest.mark.only("sqlite")
@pytest.mark.parametrize("rate", ["5/0m", "5/1.5h", "0/10m", "5/10", "5/m10", "5/9999d"])
async def test_a_rate_that_means_nothing_stops_the_start(start, rate):
    with pytest.raises(ConfigError, match=r"limits\.sms\.rate"):
        await start(limits={"sms": {"rate": rate}})
