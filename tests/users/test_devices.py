from support.scripted import DEAD, TRANSIENT

from tidings.model.message import Sent

PHONE = {"platform": "fcm", "token": "ada-phone"}
OLD = PHONE | {"last_seen": "2026-01-01T00:00:00Z"}


async def tokens(node, user_id):
    return [device.token for device in (await node.tidings.users.get(user_id)).devices]


async def test_a_token_belongs_to_whoever_registered_it_last(node):
    http = await node.http()
    await http.put("/v1/users/ben", json={"devices": [OLD]})
    assert (await tokens(node, "ada"), await tokens(node, "ben")) == (["ada-phone"], [])

    await http.post("/v1/users/ben/devices", json=PHONE)
    await http.request("DELETE", "/v1/users/ada/devices", json=PHONE)
    assert (await tokens(node, "ada"), await tokens(node, "ben")) == ([], ["ada-phone"])

    await http.request("DELETE", "/v1/users/ben/devices", json=PHONE)
    assert await tokens(node, "ben") == []
    assert (await http.post("/v1/users/nobody/devices", json=PHONE)).status_code == 404


async def test_only_a_fresh_registration_revives_a_dead_token(node):
    node["push"].script(DEAD)
    await node.send(channels=["push"])
    await node.run(seconds=1)
    await node.tidings.users.patch("ada", {"devices": []})
    await node.tidings.users.add_device("ada", OLD)
    await node.tidings.imports.apply([{"id": "ada", "devices": [PHONE]}])
    assert await tokens(node, "ada") == []

    await node.tidings.users.add_device("ada", PHONE)
    assert await tokens(node, "ada") == ["ada-phone"]


async def test_a_time_in_the_future_does_not_hold_a_token_for_ever(node):
    future = "2100-01-01T00:00:00Z"
    await node.tidings.users.add_device("ada", PHONE | {"last_seen": future, "disabled_at": future})
    await node.tidings.users.put("ben", {"devices": [PHONE]})

    assert await tokens(node, "ben") == ["ada-phone"]


async def test_the_longest_unseen_device_makes_room(node):
    node.clock.advance(seconds=1)
    more = [{"platform": "fcm", "token": f"t{i}"} for i in range(99)]
    await node.tidings.users.patch("ada", {"devices": [*more, OLD]})
    await node.tidings.users.add_device("ada", {"platform": "apns", "token": "AB12"})

    assert set(await tokens(node, "ada")) == {"ab12", *(each["token"] for each in more)}


async def test_a_later_device_is_tried_again_without_the_first(node):
    await node.tidings.users.add_device("ada", {"platform": "fcm", "token": "ada-tablet"})
    node["push"].script(Sent(), TRANSIENT)
    sent = await node.send(channels=["push"])
    await node.run()
    await node.run(minutes=5)

    assert [(each.status, each.attempts) for each in await node.deliveries(sent)] == [
        ("sent", 1),
        ("sent", 2),
    ]
