import asyncio
from datetime import timedelta

import pytest
from support.node import ADA, START, eventually
from support.reporting import Reporting, report
from support.scripted import REJECTED, TRANSIENT, Scripted

from tidings.model.errors import InvalidError
from tidings.model.message import Sent

WAITING, SENT, NOT_NEEDED = ("queued", "step"), ("sent", None), ("suppressed", "not_needed")
CONTENT = {"push": {"body": "Hi"}, "sms": {"text": "Hi"}, "email": {"subject": "Hi", "text": "Hi"}}
PUSH = {"channel": "push"}


def providers():
    return Scripted("email"), Scripted("sms"), Reporting("push:fcm", "push")


@pytest.fixture
async def node(start):
    return await (await start(*providers())).seed()


def sms(unless="sent", after="30s"):
    return {"channel": "sms", "after": after, "unless": unless}


async def define(node, *steps, **settings):
    content = {step["channel"]: CONTENT.get(step["channel"], {"body": "Hi"}) for step in steps}
    await node.tidings.templates.put(
        "alert", {"category": "transactional", **content, "steps": list(steps), **settings}
    )


async def outcomes(node, sent):
    return {each.channel: (each.status, each.reason) for each in await node.deliveries(sent)}


async def report_push(node, sent, kind):
    await report(node, "push", {"kind": kind, "delivery_id": f"{sent}-push-fcm-1"})


async def restarted(node, start):
    await node.close()
    return await start(*providers())


async def test_each_condition_is_met_or_not_across_a_restart(node, start):
    sent = {}
    for name, unless in [
        ("sent", "sent"),
        ("unconfirmed", "delivered"),
        ("confirmed", "delivered"),
        ("any", None),
    ]:
        await define(node, PUSH, sms(unless))
        sent[name] = await node.send("alert")
    await node.run()
    node = await restarted(node, start)
    await node.run(seconds=29)
    for each in sent.values():
        assert await outcomes(node, each) == {"push": SENT, "sms": WAITING}
    assert (await node.deliveries(sent["any"]))[1].next_attempt_at == START + timedelta(seconds=30)

    await report_push(node, sent["confirmed"], "delivered")
    await node.run(seconds=1)
    assert {name: (await outcomes(node, each))["sms"] for name, each in sent.items()} == {
        "sent": NOT_NEEDED,
        "unconfirmed": SENT,
        "confirmed": NOT_NEEDED,
        "any": SENT,
    }
    assert len(node["sms"].calls) == 2


async def test_email_follows_only_what_is_still_unread(node, start):
    await define(node, {"channel": "inbox"}, {"channel": "email", "after": "1h", "unless": "read"})
    read, unread = await node.send("alert"), await node.send("alert")
    await node.run()
    await node.tidings.inbox.mark("ada", f"{read}-inbox", "read")
    node = await restarted(node, start)
    await node.run(hours=1)

    assert (await outcomes(node, read))["email"] == NOT_NEEDED
    assert [each.notification_id for each in node["email"].sent] == [unread]


async def test_a_step_goes_early_only_once_every_device_has_failed(node):
    await node.tidings.users.add_device("ada", {"platform": "fcm", "token": "tablet"})
    await define(node, PUSH, sms(after="1h"), {"channel": "email", "after": "1m", "unless": "delivered"})
    node["push"].script(REJECTED, TRANSIENT, REJECTED)
    sent = await node.send("alert")
    await node.run()
    assert not node["sms"].calls

    await node.run(seconds=2)
    assert (len(node["sms"].sent), (await outcomes(node, sent))["email"]) == (1, WAITING)
    await node.run(minutes=1)
    assert len(node["email"].sent) == 1


async def test_a_receipt_that_turns_sent_into_failed_sets_off_the_next_step(node):
    await define(node, PUSH, sms(after="1h"))
    sent = await node.send("alert")
    await node.run()
    await report_push(node, sent, "failed")
    await node.run()

    assert (await outcomes(node, sent))["sms"] == SENT


async def test_with_no_device_the_next_step_goes_at_once_but_not_before_its_schedule(node):
    await node.tidings.users.patch("ada", {"devices": []})
    await define(node, PUSH, sms())
    now, later = await node.send("alert"), await node.send("alert", send_at=START + timedelta(hours=1))
    await node.run()

    assert await outcomes(node, now) == {"push": ("suppressed", "no_address"), "sms": SENT}
    assert (await outcomes(node, later))["sms"] == ("queued", "scheduled")


async def test_a_step_with_no_wait_follows_the_outcome_through_a_short_pause(node):
    await define(node, PUSH, sms(after=None))
    await node.tidings.providers.pause("push")
    good, bad = await node.send("alert"), await node.send("alert")
    await node.run(minutes=4)
    waiting = (await node.deliveries(good))[1]
    assert (waiting.reason, waiting.next_attempt_at) == ("step", START + timedelta(minutes=5))

    node["push"].answer = lambda message: REJECTED if message.notification_id == bad else Sent()
    await node.tidings.providers.resume("push")
    await node.run()
    assert [(await outcomes(node, each))["sms"] for each in (good, bad)] == [NOT_NEEDED, SENT]


async def test_a_paused_provider_is_fallen_back_from_on_time(node):
    await define(node, PUSH, sms())
    await node.tidings.providers.pause("push")
    sent = await node.send("alert")
    await node.run(seconds=30)

    assert await outcomes(node, sent) == {"push": NOT_NEEDED, "sms": SENT}


async def test_after_a_standstill_the_first_step_still_gets_its_chance(node, clock):
    await define(node, PUSH, sms())
    sent = await node.send("alert")
    await node.run(hours=1)
    assert await outcomes(node, sent) == {"push": SENT, "sms": WAITING}
    await node.run(seconds=30)
    assert (await outcomes(node, sent))["sms"] == NOT_NEEDED


async def test_the_wait_does_not_run_during_quiet_hours_and_preview_agrees(node):
    await node.tidings.preferences.patch("ada", {"quiet_hours": {"start": "11:00", "end": "14:00"}})
    await define(node, PUSH, {"channel": "email", "after": "10m", "unless": "delivered"})
    preview = await node.tidings.notifications.preview(
        {"user_id": "ada", "template": "alert", "priority": "low"}
    )
    assert {each.channel: (each.reason, f"{each.send_at:%H:%M}") for each in preview.deliveries} == {
        "push": ("quiet_hours", "14:00"),
        "email": ("step", "14:10"),
    }
    sent = await node.send("alert", priority="low")
    await node.run()
    await node.run(hours=1)
    assert await outcomes(node, sent) == {"push": ("queued", "quiet_hours"), "email": WAITING}

    await node.tidings.preferences.patch("ada", {"quiet_hours": None})
    await node.run()
    await node.run(minutes=9)
    assert await outcomes(node, sent) == {"push": SENT, "email": WAITING}
    await node.run(minutes=1)
    assert (await outcomes(node, sent))["email"] == SENT


async def test_steps_and_their_expiry_follow_a_wall_time_into_a_new_zone(node):
    await define(node, PUSH, sms("delivered"), expires_in="10m")
    sent = await node.send("alert", send_at="2027-01-14T13:00:00")
    await node.tidings.users.patch("ada", {"timezone": "America/New_York"})
    await node.run(hours=5)
    await node.run(hours=1)
    assert await outcomes(node, sent) == {"push": SENT, "sms": WAITING}
    await node.run(seconds=30)
    assert (await outcomes(node, sent))["sms"] == SENT


async def test_a_step_that_was_released_and_then_delayed_is_checked_again(node):
    await define(node, PUSH, sms("delivered"))
    await node.tidings.providers.pause("sms")
    sent = await node.send("alert")
    await node.run()
    await node.run(seconds=30)
    await report_push(node, sent, "delivered")
    await node.tidings.providers.resume("sms")
    await node.run()

    assert ((await outcomes(node, sent))["sms"], node["sms"].calls) == (NOT_NEEDED, [])


async def test_a_waiting_step_is_canceled_replaced_expired_or_opted_out_of(node):
    await define(node, PUSH, sms("delivered"))
    canceled, replaced = await node.send("alert"), await node.send("alert", replace_key="k")
    expired = await node.send("alert", expires_in="10s")
    await node.run()
    await node.tidings.notifications.cancel(canceled)
    refused = await node.send("alert", replace_key="k")
    await node.run()
    await node.tidings.preferences.patch("ada", {"channels": {"sms": False}})
    await node.run(seconds=30)

    reasons = [(await outcomes(node, each))["sms"][1] for each in (canceled, replaced, expired, refused)]
    assert (reasons, node["sms"].calls) == (["canceled", "replaced", "expired", "opted_out"], [])


async def test_canceling_only_the_first_step_sets_off_no_fallback(node):
    await define(node, PUSH, sms())
    sent = await node.send("alert")
    await node.tidings.notifications.cancel_matching({"user_id": "ada", "channel": "push"})
    await node.run(minutes=1)

    assert set((await outcomes(node, sent)).values()) == {("suppressed", "canceled")}


@pytest.mark.only("postgres")
async def test_nodes_that_race_strand_no_step_and_send_none_in_vain(start):
    def mostly_failing():
        push = Scripted("push:fcm", "push", concurrency=4)
        push.answer = lambda message: Sent() if message.to.endswith(("0b", "2b")) else REJECTED
        return push, Scripted("sms")

    nodes = [await start(*mostly_failing()) for _ in range(2)]
    await define(nodes[0], PUSH, sms(after=None))
    await nodes[0].add_users(
        60,
        lambda i: {
            "phone": ADA["phone"],
            "devices": [{"platform": "fcm", "token": f"{i}{x}"} for x in "abc"],
        },
    )
    await asyncio.gather(*(each.run() for each in nodes))
    await asyncio.gather(*(nodes[i % 2].send("alert", user_id=f"u{i}") for i in range(60)))

    async def finished():
        pages = [
            await nodes[0].tidings.notifications.list({"status": each}) for each in ("queued", "sending")
        ]
        return not any(page.items for page in pages) and sum(len(each["sms"].calls) for each in nodes) >= 48

    await eventually(finished)
    texted = sorted(message.user_id for each in nodes for message in each["sms"].calls)
    assert texted == sorted(f"u{i}" for i in range(60) if i % 10 not in (0, 2))


@pytest.mark.only("sqlite")
async def test_steps_that_cannot_work_are_refused_by_field(node):
    for steps, field in [
        ([{"channel": "slack"}], "steps[0].channel"),
        ([PUSH, PUSH], "steps[1].channel"),
        ([PUSH | {"unless": "sent"}], "steps[0].unless"),
        ([PUSH | {"after": "1m"}], "steps[0].after"),
        ([PUSH, sms("read")], "steps[1].unless"),
        ([PUSH, sms("delivered", after=None)], "steps[1].after"),
    ]:
        with pytest.raises(InvalidError) as refusal:
            await node.tidings.templates.put("bad", {"category": "transactional", **CONTENT, "steps": steps})
        assert refusal.value.detail.startswith(f"{field}: ")
