import pytest
from support.node import TEMPLATES
from support.scripted import DEAD


async def test_a_preview_stores_nothing_and_agrees_with_what_sending_then_does(start):
    node = await start(limits={"email": {"per_user": "1/h"}}, categories={"beta": {"opt_in": True}})
    await node.seed()
    tidings, seen = node.tidings, set()
    await tidings.templates.put("beta", TEMPLATES["order"] | {"category": "beta"})
    await tidings.templates.put("once", TEMPLATES["order"] | {"dedupe_window": "1h"})

    async def compare(template, **fields):
        request = {"template": template, "user_id": "ada", **fields}
        before = await tidings.notifications.list()
        planned = sorted((await tidings.notifications.preview(request)).deliveries, key=lambda d: d.channel)
        assert await tidings.notifications.list() == before
        sent = await node.send(**request)
        await node.run()
        for plan, real in zip(planned, await node.deliveries(sent), strict=True):
            assert (plan.channel, plan.address, plan.reason) == (real.channel, real.address, real.reason)
            if real.status == "sent":
                assert (plan.provider, plan.content) == (real.provider, node[real.provider].sent[-1].content)
            else:
                assert (plan.status, plan.send_at) == (real.status, real.next_attempt_at)
            seen.add(real.reason)

    for template in ("once", "once", "beta", "order"):
        await compare(template)
    await compare("order", channels=["sms"], send_at="2027-02-01T09:00:00")
    node["sms"].script(DEAD)
    await node.send(channels=["sms"])
    await node.run()
    quiet = {"quiet_hours": {"start": "11:00", "end": "13:00"}, "channels": {"email": False}}
    await tidings.preferences.patch("ada", quiet)
    await compare("sale")
    await tidings.providers.pause("push")
    await compare("order")
    await tidings.users.patch("ada", {"phone": None})
    await compare("order", channels=["sms"])

    assert seen == {
        None, "duplicate", "no_consent", "rate_limited", "scheduled", "opted_out", "quiet_hours",
        "blocked_address", "provider_paused", "no_address",
    }  # fmt: skip


@pytest.mark.only("sqlite")
async def test_a_preview_needs_no_key_and_creates_no_user(node):
    http = await node.http()
    request = {"template": "order", "user": {"id": "new", "phone": "+12025550144"}, "channels": ["sms"]}
    [planned] = (await http.post("/v1/notifications/preview", json=request)).json()["deliveries"]

    assert (planned["content"], planned["segments"]) == ({"text": "Hello there"}, 1)
    assert (await http.get("/v1/users/new")).status_code == 404


async def test_a_user_who_does_not_exist_yet_is_judged_by_nobody_elses_past(start):
    node = await (await start(limits={"sms": {"per_user": "1/h"}})).seed()
    await node.tidings.templates.put(
        "once", {"category": "transactional", "dedupe_window": "1h", "sms": {"text": "Hello"}}
    )
    await node.send("once")
    await node.run()

    newcomer = {"id": "ben", "phone": "+12025550199"}
    preview = await node.tidings.notifications.preview({"user": newcomer, "template": "once"})

    assert [(each.status, each.reason) for each in preview.deliveries] == [("queued", None)]


async def test_an_old_record_of_another_users_device_is_previewed_as_it_is_sent(node):
    device = {"platform": "fcm", "token": "ada-phone", "last_seen": "2026-01-01T00:00:00Z"}
    request = {"user": {"id": "ben", "devices": [device]}, "template": "order", "channels": ["push"]}

    [planned] = (await node.tidings.notifications.preview(request)).deliveries

    assert (planned.status, planned.reason) == ("suppressed", "no_address")
    assert await node.outcome(await node.send(**request)) == ("suppressed", "no_address")
