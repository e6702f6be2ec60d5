from datetime import datetime, timedelta

from support.node import START, TEMPLATES, eventually
from support.scripted import TRANSIENT

LATER = (START + timedelta(hours=3)).isoformat()
at = datetime.fromisoformat


async def test_a_wall_time_is_sent_once_across_clock_changes_and_lives_for_real_hours(start):
    node = await (await start(retention="365d")).seed()
    await node.tidings.users.patch("ada", {"timezone": "America/New_York"})
    skipped = await node.send(channels=["sms"], send_at="2027-03-14T02:30:00")
    repeated = await node.send(channels=["sms"], send_at="2027-11-07T01:30:00")
    west = {"id": "bob", "email": "bob@example.com", "timezone": "America/Los_Angeles"}
    await node.send(user=west, channels=["email"], send_at="2027-11-07T01:30:00", expires_in="1h")
    assert await node.outcome(skipped) == ("queued", "scheduled")

    for moment in ("03-14T07:29", "03-14T07:30", "11-07T05:29", "11-07T05:30", "11-07T06:30", "11-07T08:30"):
        node.clock.set(at(f"2027-{moment}Z"))
        await node.run()

    assert [event.at for event in (await node.delivery(skipped)).history] == [at("2027-03-14T07:30Z")]
    assert [event.at for event in (await node.delivery(repeated)).history] == [at("2027-11-07T05:30Z")]
    assert [message.expires_at for message in node["email"].sent] == [node.clock.now() + 3_600_000]


async def test_expiry_counts_from_when_it_is_due(node):
    await node.tidings.providers.pause("sms")
    sent = await node.send(channels=["sms"], send_at=LATER, expires_in="10m")
    await node.run(hours=3, minutes=9)
    assert await node.outcome(sent) == ("queued", "provider_paused")
    await node.run(minutes=1)
    assert await node.outcome(sent) == ("suppressed", "expired")


async def test_cancel_and_replace_stop_only_what_they_name(node):
    async def waiting(template="order", **fields):
        return await node.send(template, channels=["sms"], send_at=LATER, **fields)

    single, sale, cart = await waiting(), await waiting("sale"), await waiting(replace_key="cart")
    old = await waiting(replace_key="eta")
    others = await waiting(replace_key="eta", user={"id": "bob", "phone": "+12025550144"})
    new = await waiting(replace_key="eta")
    http = await node.http()
    replies = [
        await http.post(f"/v1/notifications/{single}/cancel"),
        await http.post("/v1/notifications/cancel", json={"template": "sale"}),
        await http.post("/v1/notifications/cancel", json={"user_id": "ada", "replace_key": "cart"}),
        await http.post("/v1/notifications/cancel", json={"user_id": "ada", "dry_run": True}),
    ]
    assert (await http.post("/v1/notifications/cancel", json={})).status_code == 422
    await node.run(hours=3)

    assert [reply.json() for reply in replies] == [{"canceled": 1, "in_flight": 0}] * 4
    assert [await node.outcome(each) for each in (single, sale, cart)] == [("suppressed", "canceled")] * 3
    assert await node.outcome(old) == ("suppressed", "replaced")
    assert {message.notification_id for message in node["sms"].calls} == {others, new}


async def test_a_call_that_is_canceled_in_flight_is_not_retried(node):
    node["sms"].hold()
    node["sms"].script(TRANSIENT)
    sent = await node.send(channels=["sms"])
    await node.tidings.start_worker()
    await eventually(lambda: node["sms"].calls)
    assert (await node.tidings.notifications.cancel(sent)).in_flight == 1
    node["sms"].release()
    await node.run()

    assert await node.outcome(sent) == ("suppressed", "canceled")


async def test_the_same_content_is_sent_once_within_its_window_unless_critical(node):
    await node.tidings.templates.put("order", TEMPLATES["order"] | {"dedupe_window": "10m"})

    async def reason(data, **fields):
        return (await node.delivery(await node.send(channels=["sms"], data=data, **fields))).reason

    assert await reason({"a": 1, "b": 2}) is None
    assert await reason({"b": 2, "a": 1}) == "duplicate"
    assert await reason({"a": 1, "b": 3}) is None
    assert await reason({"a": 1, "b": 2}, priority="critical") is None
    assert await reason({"a": 1, "b": 2}, user={"id": "bob", "phone": "+12025550144"}) is None
    node.clock.advance(minutes=10)
    assert await reason({"a": 1, "b": 2}) is None
