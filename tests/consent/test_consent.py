from datetime import timedelta

import pytest
from support.node import START
from support.scripted import TRANSIENT

from tidings.model.errors import TidingsError

TOMORROW = (START + timedelta(days=1)).isoformat()


async def outcomes(node, notification_id):
    return {each.channel: each.reason or each.status for each in await node.deliveries(notification_id)}


async def test_an_opt_out_stops_what_is_already_queued_but_never_a_password_reset(node):
    newsletter = await node.send("sale", send_at=TOMORROW, priority="critical")
    await node.tidings.preferences.patch(
        "ada", {"categories": {"marketing": False}, "channels": {"sms": False}}
    )
    reset, order = await node.send("code", data={"code": "493817"}), await node.send(priority="critical")
    await node.run()
    await node.run(days=1)

    assert {(d.status, d.reason, d.attempts) for d in await node.deliveries(newsletter)} == {
        ("suppressed", "opted_out", 0)
    }
    assert await node.outcome(reset) == ("sent", None)
    assert await outcomes(node, order) == {"email": "sent", "push": "sent", "sms": "opted_out"}
    for category in ("security", "transactional"):
        with pytest.raises(TidingsError, match=f"categories.{category}"):
            await node.tidings.preferences.patch("ada", {"categories": {category: False}})


async def test_an_opt_in_needs_a_yes_that_an_older_record_cannot_undo(start):
    node = await (await start(categories={"marketing": {"opt_in": ["sms"]}})).seed()
    before = await node.send("sale")
    http = await node.http()
    yes = {"user_id": "ada", "categories": {"marketing": {"sms": True}}, "source": "checkout"}
    older_no = yes | {"categories": {"marketing": {"sms": False}}, "changed_at": "2026-01-01T00:00:00Z"}
    reply = await http.post("/v1/preferences/batch", json={"preferences": [yes, older_no]})
    after = await node.send("sale")
    await node.run()

    assert reply.status_code == 200
    assert await outcomes(node, before) == {"email": "sent", "push": "sent", "sms": "no_consent"}
    assert set((await outcomes(node, after)).values()) == {"sent"}
    [record] = (await node.tidings.preferences.get("ada")).records
    assert (record.allowed, record.changed_at, record.source) == (True, START, "checkout")


async def test_a_waiting_message_never_goes_to_an_address_or_device_that_changed_hands(node):
    waiting = await node.send("sale", send_at=TOMORROW)
    await node.tidings.users.patch("ada", {"email": "ada@example.org", "phone": None})
    await node.run(minutes=1)
    heir = {"email": "ada@example.com", "phone": "+12025550143"}
    await node.tidings.users.put("bob", heir | {"devices": [{"platform": "fcm", "token": "ada-phone"}]})
    await node.tidings.preferences.patch("bob", {"categories": {"marketing": False}})
    await node.run(days=1)

    assert await outcomes(node, waiting) == {"email": "sent", "push": "no_address", "sms": "no_address"}
    assert [m.to for name in ("email", "sms", "push") for m in node[name].calls] == ["ada@example.org"]


async def test_a_retry_does_not_follow_the_user_to_a_new_address(node):
    node["email"].script(TRANSIENT)
    tried = await node.send(channels=["email"], send_at=TOMORROW)
    direct = await node.send(user_id="ada", to={"email": "other@example.com"}, send_at=TOMORROW)
    node["email"].answer = TRANSIENT
    await node.run(days=1)
    await node.tidings.users.patch("ada", {"email": "ada@example.org"})
    await node.run(seconds=1)

    assert await node.outcome(tried) == ("suppressed", "no_address")
    assert await node.outcome(direct) == ("queued", "retrying")
    assert "ada@example.org" not in {message.to for message in node["email"].calls}
