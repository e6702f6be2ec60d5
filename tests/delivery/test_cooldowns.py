"""An address that a provider has throttled waits alone."""

from collections import deque

import pytest
from support.scripted import Scripted

from tidings.model.message import Failure, FailureScope, Fault, Sent


class Room:
    """Takes five calls in two seconds, as a Discord webhook does."""

    def __init__(self, clock):
        self.clock = clock
        self.taken = deque(maxlen=5)
        self.refused = []

    def __call__(self, message):
        now = self.clock.now()
        if message.user_id == "ada" and len(self.taken) == 5 and now < self.taken[0] + 2000:
            self.refused.append(now)
            return Failure(Fault.THROTTLED, "429", self.taken[0] + 2000 - now, FailureScope.DESTINATION)
        if message.user_id == "ada":
            self.taken.append(now)
        return Sent()


@pytest.mark.parametrize("priority", ["critical", "normal"])
async def test_a_throttled_room_gets_no_call_until_its_time_and_is_then_paced(start, clock, priority):
    provider = Scripted("email", concurrency=20)
    provider.answer, provider.pace_ms = Room(clock), 600
    node = await (await start(provider, retry={"max_attempts": 1})).seed()
    await node.add_users(1)
    requests = [
        {"idempotency_key": f"k{i}", "user_id": "ada", "template": "order", "priority": priority}
        for i in range(60)
    ]
    await node.tidings.notifications.send_batch(requests)
    await node.run()
    first_wave = len(provider.answer.refused)
    other = await node.send(user_id="u0")
    await node.run(milliseconds=1999)

    assert await node.outcome(other) == ("sent", None)
    assert len(provider.answer.refused) == first_wave <= 20
    assert (await node.tidings.providers.list()).items[0].status == "healthy"
    for _ in range(65):
        await node.run(milliseconds=600)
    assert len(provider.sent) == 61
    assert len(provider.answer.refused) == first_wave


@pytest.mark.only("postgres")
async def test_a_cooldown_holds_on_every_node(start):
    first = await (await start(Scripted("email"))).seed()
    first["email"].script(Failure(Fault.THROTTLED, "429", 30_000, FailureScope.DESTINATION))
    await first.send()
    await first.run()
    await first.close()
    second = await start(Scripted("email"))
    held = await second.send()
    await second.run(seconds=29)

    assert second["email"].calls == []
    assert await second.outcome(held) == ("queued", "rate_limited")
    await second.run(seconds=2)
    await second.run(seconds=2)
    assert len(second["email"].sent) == 2


@pytest.mark.parametrize("scope", [FailureScope.RECIPIENT, None])
async def test_a_throttled_device_waits_alone_spends_attempts_and_is_still_sent_a_code(start, scope):
    node = await (await start(Scripted("push:fcm", "push"))).seed()
    await node.add_users(1)
    node["push"].script(Failure(Fault.THROTTLED, "429", 60_000, scope))
    first = await node.send()
    await node.run()
    later = [await node.send() for _ in range(20)]
    other, code = await node.send(user_id="u0"), await node.send(priority="critical")
    await node.run(seconds=59)

    assert {each.notification_id for each in node["push"].sent} == {other, code}
    assert await node.outcome(later[0]) == ("queued", "rate_limited")
    await node.run(seconds=1)
    assert len(node["push"].sent) == 23
    assert (await node.delivery(first)).attempts == 2


@pytest.fixture
async def busy_room(start):
    """A throttled room, with a hundred messages that wait for their turn."""
    provider = Scripted("email")
    provider.pace_ms = 1000
    provider.script(Failure(Fault.THROTTLED, "429", 2000, FailureScope.DESTINATION))
    node = await (await start(provider)).seed()
    for count in (1, 100):
        for _ in range(count):
            await node.send(priority="low")
        await node.run()
    return node


async def test_a_code_takes_a_rooms_next_turn(busy_room):
    await busy_room.run(seconds=3)
    code = await busy_room.send(priority="critical")
    await busy_room.run()

    assert await busy_room.outcome(code) == ("sent", None)


async def test_canceled_messages_leave_their_turns_free(busy_room):
    await busy_room.tidings.notifications.cancel_matching({"user_id": "ada"})
    await busy_room.run(seconds=3)
    sent = await busy_room.send()
    await busy_room.run()

    assert await busy_room.outcome(sent) == ("sent", None)


async def test_a_room_stays_paced_after_a_pause(busy_room):
    await busy_room.tidings.providers.pause("email")
    await busy_room.run(seconds=60)
    await busy_room.tidings.providers.resume("email")
    await busy_room.run()

    assert len(busy_room["email"].sent) == 1


async def test_a_cooldown_does_not_return_when_the_clock_steps_back(busy_room):
    await busy_room.run(seconds=3)
    await busy_room.run(minutes=-10)
    sent = await busy_room.send()
    await busy_room.run()

    assert await busy_room.outcome(sent) == ("sent", None)
