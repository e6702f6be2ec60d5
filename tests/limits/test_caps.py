import asyncio
from collections import Counter
from datetime import timedelta

import pytest
from support.node import START
from support.scripted import TRANSIENT, Scripted

from tidings.model.errors import ConfigError
from tidings.model.message import Failure, FailureScope, Fault

ADA = "+12025550143"
CAPPED = ("suppressed", "capped")
ANY_TIME = {"marketing": {"quiet_hours": False}}
EVERYWHERE = {"sms": {"text": "Hi"}, "whatsapp": {"text": "Hi"}, "email": {"subject": "Hi", "text": "Hi"}}


def german(number):
    return f"+4915112{number:06d}"


async def capped(start, **cap):
    return await (await start(limits={"sms": {"cap": cap}}, categories=ANY_TIME)).seed()


async def text(node, template, *numbers, channel="sms", **fields):
    """Sends one to each, and returns the reason of each."""
    fields |= {"channels": [channel], "data": {"code": "493817"}}
    ids = [await node.send(template, to={channel: number}, **fields) for number in numbers]
    await node.run()
    return [(await node.outcome(each))[1] for each in ids]


async def test_one_number_gets_ten_codes_an_hour_and_the_operator_is_told(node, caplog):
    requests = [
        {"idempotency_key": str(i), "template": "code", "user_id": "ada", "data": {"code": str(i)}}
        for i in range(1000)
    ]
    accepted = await node.tidings.notifications.send_batch(requests)
    await node.run()

    assert len(node["sms"].calls) == 10
    assert await node.outcome(accepted[-1].notification_id) == CAPPED
    assert caplog.text.count('categories.security.cap.per_address = "10/h" is reached on sms') == 1
    assert ADA not in caplog.text
    metrics = (await (await node.http()).get("/metrics")).text
    assert [line for line in metrics.splitlines() if "per_address" in line and line.endswith(" 990.0")]

    assert await text(node, "order", ADA) + await text(node, "code", german(1)) == [None, None]
    node.clock.advance(minutes=59)
    assert await text(node, "code", "+1 (202) 555-0143") == ["capped"]
    node.clock.advance(minutes=1)
    assert await text(node, "code", ADA) == [None]


@pytest.mark.parametrize(
    ("rules", "channel", "sent"),
    [
        ({"sensitive": True}, "whatsapp", 10),
        ({"sensitive": True}, "email", 12),
        ({"sensitive": True, "cap": False}, "sms", 12),
        ({"sensitive": True, "cap": {"per_address": "5/10m"}}, "sms", 5),
        ({"sensitive": True, "cap": {"exempt": ["+1 202 555 0143"]}}, "sms", 12),
        ({"sensitive": True, "cap": {"exempt": [german(1)]}}, "sms", 10),
        ({"cap": {"per_address": "2/d"}, "priority": "low"}, "email", 2),
        ({}, "sms", 12),
    ],
)
async def test_a_categorys_cap(start, rules, channel, sent):
    node = await start(Scripted(channel), categories={"own": rules})
    await node.tidings.templates.put("own", {"category": "own", channel: EVERYWHERE[channel]})
    reasons = await text(node, "own", *["a@example.com" if channel == "email" else ADA] * 12, channel=channel)
    assert reasons == [None] * sent + ["capped"] * (12 - sent)


async def test_a_cap_per_address_binds_every_priority_and_spelling_but_no_exempt_number(start):
    node = await capped(start, per_address="3/h", exempt=[ADA])
    for template in ("sale", "order", "code"):
        assert await text(node, template, "+5511987654321") == [None]
    for template in ("sale", "order", "code"):
        assert await text(node, template, "+551187654321") == ["capped"]
    assert await text(node, "code", *[ADA] * 12) == [None] * 12


async def test_a_capped_step_lets_the_next_go_at_once(start):
    node = await capped(start, per_address="1/h")
    steps = [{"channel": "sms"}, {"channel": "email", "unless": "delivered", "after": "5m"}]
    login = {"category": "security", "steps": steps, "sms": EVERYWHERE["sms"], "email": EVERYWHERE["email"]}
    await node.tidings.templates.put("login", login)
    await text(node, "code", ADA)
    second = await node.send("login")
    await node.run()
    assert {d.channel: d.reason or d.status for d in await node.deliveries(second)} == {
        "sms": "capped",
        "email": "sent",
    }


@pytest.mark.parametrize("kind", ["per_address", "per_country", "total"])
@pytest.mark.parametrize("template", ["code", "sale"])
async def test_only_first_attempts_count(start, kind, template):
    node = await capped(start, **{kind: "2/h"})
    node["sms"].script(TRANSIENT, TRANSIENT)
    await text(node, template, ADA, ADA)
    await node.run(minutes=1)
    assert len(node["sms"].sent) == 2


async def test_a_campaign_cannot_spend_the_codes_total(start):
    node = await capped(start, total="3/h")
    assert await text(node, "sale", *map(german, range(4))) == [None] * 3 + ["rate_limited"]
    assert await text(node, "order", ADA) == ["capped"]
    assert await text(node, "code", *map(german, range(4))) == [None] * 3 + ["capped"]
    await node.run(hours=1)
    assert len(node["sms"].sent) == 7


async def test_countries_count_apart_also_under_one_calling_code(start):
    node = await capped(start, per_country="2/h")
    jamaica = [f"+1876210123{i}" for i in range(3)]
    assert await text(node, "code", *jamaica, ADA, german(1)) == [None, None, "capped", None, None]
    assert await text(node, "sale", *jamaica, ADA) == [None, None, "rate_limited", None]


@pytest.mark.parametrize("kind", ["total", "per_country"])
async def test_a_campaign_past_a_cap_sleeps_until_each_turn(start, kind):
    node = await capped(start, **{kind: "20/h"})
    await node.add_users(200, lambda i: {"phone": german(i)})
    await node.tidings.users.patch("ada", {"phone": None})
    campaign_id = await node.campaign(channels=["sms"])
    sleeps = set()

    async def run(**delta):
        await node.run(**delta)
        waiting = {"campaign_id": campaign_id, "status": "queued", "limit": 200}
        for notification in (await node.tidings.notifications.list(waiting)).items:
            sleeps.update((each.id, each.next_attempt_at) for each in notification.deliveries)

    await run()
    for hour in range(1, 10):
        assert len(node["sms"].sent) == 20 * hour
        await run(minutes=30)
        await run(minutes=30)

    assert len(node["sms"].sent) == 200
    # One that woke before its turn would have been given a second time.
    assert max(Counter(delivery_id for delivery_id, _ in sleeps).values()) == 1


async def test_one_whose_turn_is_taken_gets_the_next_and_not_the_last(start):
    node = await capped(start, total="1/h")
    await text(node, "sale", *map(german, range(5)))
    node.clock.advance(hours=1)
    await text(node, "order", ADA)
    for _ in range(4):
        await node.run(hours=1)
    assert len(node["sms"].sent) == 6


async def test_a_raised_cap_reaches_what_waits_within_a_day(start):
    node = await capped(start, total="1/h")
    await text(node, "sale", *map(german, range(40)))
    await node.close()
    node = await capped(start, total="100/h")
    await node.run(days=1)
    assert len(node["sms"].sent) == 39


async def test_a_cap_survives_a_restart_and_a_step_back_of_the_clock(start):
    node = await capped(start, per_address="2/10m")
    await text(node, "code", ADA)
    await node.close()
    node = await capped(start, per_address="2/10m")
    node.clock.advance(days=-1)
    assert await text(node, "code", ADA, ADA) == [None, "capped"]
    node.clock.advance(minutes=10)
    assert await text(node, "code", ADA) == [None]


@pytest.mark.only("postgres")
@pytest.mark.parametrize("cap", [{}, {"total": "10/h"}])
async def test_a_cap_holds_across_nodes(start, cap):
    nodes = [await start(Scripted("sms", concurrency=2), limits={"sms": {"cap": cap}}) for _ in range(3)]
    await nodes[0].seed()
    await asyncio.gather(*(node.run() for node in nodes))
    await asyncio.gather(*(node.send("code", data={"code": "1"}) for node in nodes * 15))
    await asyncio.gather(*(node.run() for node in nodes))
    assert sum(len(node["sms"].calls) for node in nodes) == 10


async def test_a_preview_shows_a_cap_and_spends_none_of_it(start):
    node = await capped(start, per_address="1/h", total="1/h")

    async def preview(number):
        request = {"template": "sale", "to": {"sms": number}, "channels": ["sms"]}
        [delivery] = (await node.tidings.notifications.preview(request)).deliveries
        return delivery.reason, delivery.send_at

    assert (await preview(ADA))[0] is None
    assert await text(node, "sale", ADA) == [None]
    assert (await preview(ADA))[0] == "capped"
    assert await preview(german(1)) == ("rate_limited", START + timedelta(hours=1))


@pytest.mark.only("sqlite")
@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"limits": {"sms": {"cap": {"per_adress": "1/h"}}}}, "per_address"),
        ({"limits": {"sms": {"cap": {"exempt": ["nobody"]}}}}, "limits.sms.cap.exempt"),
        ({"limits": {"email": {"cap": {"per_country": "1/h"}}}}, "only sms and whatsapp"),
        ({"categories": {"security": {"cap": True}}}, "a table, or false"),
        ({"categories": {"marketing": {"quiet_hours": True}}}, "a table, or false"),
    ],
)
async def test_a_setting_that_would_do_nothing_stops_the_start(start, settings, problem):
    with pytest.raises(ConfigError, match=problem):
        await start(**settings)


async def test_work_that_is_claimed_and_put_back_in_an_outage_counts_once(start):
    limits = {"sms": {"per_user": "1/d", "cap": {"per_address": "1/d", "total": "150/d"}}}
    node = await (await start(Scripted("sms", concurrency=500), limits=limits)).seed()
    node["sms"].script(Failure(Fault.SETUP, "401", scope=FailureScope.ACCOUNT))
    request = {"template": "order", "priority": "normal", "channels": ["sms"]}
    await node.tidings.notifications.send_batch(
        [request | {"idempotency_key": str(i), "to": {"sms": german(i)}} for i in range(160)]
    )
    for _ in range(5):
        await node.run(minutes=1)
    assert len({message.to for message in node["sms"].sent}) == len(node["sms"].sent) == 150


@pytest.mark.parametrize(
    ("failure", "given_back"),
    [
        (TRANSIENT, True),
        (Failure(Fault.REJECTED, "no", scope=FailureScope.MESSAGE), True),
        (Failure(Fault.UNKNOWN, "timed out", scope=FailureScope.MESSAGE), False),
    ],
)
async def test_codes_that_no_provider_took_give_their_count_back(start, failure, given_back):
    node = await capped(start, total="10/h")
    assert await text(node, "code", *[ADA] * 7) == [None] * 7
    node.clock.advance(minutes=1)
    working, node["sms"].answer = node["sms"].answer, failure
    await text(node, "code", *[ADA] * 3)
    await node.run(minutes=16)
    node["sms"].answer = working
    assert await text(node, "code", *[ADA] * 4) == ([None] * 3 + ["capped"] if given_back else ["capped"] * 4)


async def test_a_count_is_given_back_on_a_cancel_but_not_once_its_period_is_over(start):
    node = await capped(start, per_address="1/m")
    working, node["sms"].answer = node["sms"].answer, Failure(Fault.TRANSIENT, "down", 600_000)
    stuck = []
    for seconds in (60, 0):
        stuck.append(await node.send(channels=["sms"]))
        await node.run()
        node.clock.advance(seconds=seconds)
    node["sms"].answer = working
    await node.tidings.notifications.cancel(stuck[0])
    assert await text(node, "order", ADA) == ["capped"]
    await node.tidings.notifications.cancel(stuck[1])
    assert await text(node, "order", ADA, ADA) == [None, "capped"]


async def test_a_text_that_fails_after_the_vendor_took_it_stays_counted(start):
    node = await capped(start, per_address="1/h")
    order = await node.send(channels=["sms"])
    await node.run()
    await node.tidings.receipts.record("sms", [{"kind": "failed", "delivery_id": f"{order}-sms"}])
    assert await text(node, "order", ADA) == ["capped"]


async def test_a_cap_on_marketing_leaves_room_for_a_code(start):
    node = await start(categories={"marketing": {"quiet_hours": False, "cap": {"per_address": "1/h"}}})
    await node.seed()
    assert await text(node, "sale", ADA, ADA) + await text(node, "code", ADA) == [None, "capped", None]
