"""The system's clock jumps. Unlike a manual clock, that says nothing about how much time has passed."""

import time
from datetime import timedelta

import pytest

from tidings.model import clock as clocks
from tidings.model.clock import Clock, to_datetime
from tidings.model.errors import NotFoundError
from tidings.store.postgres import Postgres

NEWS = {"category": "transactional", "inbox": {"title": "News"}}


class Machine:
    """Stands in for the `time` module under the clock, and for the clock of PostgreSQL."""

    def __init__(self):
        self._passed = self._error = 0

    def time_ns(self):
        return time.time_ns() + self._passed + self._error

    def clock_gettime_ns(self, which):
        return time.clock_gettime_ns(which) + self._passed

    def wait(self, **delta):
        self._passed += int(timedelta(**delta).total_seconds() * 1e9)

    def be_wrong_by(self, **delta):
        self._error = int(timedelta(**delta).total_seconds() * 1e9)

    async def database_now(self):
        return self.time_ns() // 1_000_000


@pytest.fixture
def machine(monkeypatch):
    machine = Machine()
    monkeypatch.setattr(clocks, "time", machine)
    monkeypatch.setattr(Postgres, "now", lambda _: machine.database_now())
    return machine


@pytest.fixture
def clock(machine):
    return Clock()


@pytest.fixture
async def finished(node):
    """The id of a notification that is in the inbox, under the key "k"."""
    await node.tidings.templates.put("news", NEWS)
    sent = await node.send("news", idempotency_key="k")
    await node.tidings.run_until_idle()
    return sent


async def run(node, machine, **delta):
    machine.wait(**delta)
    await node.tidings.run_until_idle()


async def restarted(node, start, clock):
    await node.close()
    clock.__init__()
    return await start()


async def assert_kept(node, finished):
    assert await node.outcome(finished) == ("sent", None)
    assert await node.send("news", idempotency_key="k") == finished
    assert len((await node.tidings.inbox.list("ada")).items) == 1


@pytest.mark.parametrize("days", [40, -40])
async def test_a_jump_of_seconds_changes_nothing(node, finished, machine, clock, days):
    await node.tidings.providers.pause("sms")
    code = await node.send("code", data={"code": "1"})
    await node.send(channels=["email"], send_at=to_datetime(clock.now()) + timedelta(days=7))
    machine.be_wrong_by(days=days)
    await run(node, machine, seconds=0)
    during = await node.send("code", data={"code": "2"})
    await run(node, machine, seconds=4)
    await assert_kept(node, finished)
    machine.be_wrong_by(days=0)

    await node.tidings.providers.resume("sms")
    await run(node, machine, minutes=2)
    assert [await node.outcome(each) for each in (code, during)] == [("sent", None)] * 2
    assert node["email"].calls == []


@pytest.mark.parametrize("with_restart", [False, True])
async def test_pruning_waits_out_a_longer_jump(node, finished, machine, start, clock, with_restart):
    for days in (400, 40):
        machine.be_wrong_by(days=days)
        if with_restart:
            node = await restarted(node, start, clock)
        for _ in range(5):
            await run(node, machine, minutes=4)
        assert clock.now() > time.time() * 1000 + 39 * 86_400_000
        await node.send(channels=["sms"])
        machine.be_wrong_by(days=0)
        for _ in range(2):
            await run(node, machine, minutes=1)
        await assert_kept(node, finished)

    later = await node.tidings.notifications.get(await node.send(channels=["sms"]))
    assert later.created_at <= to_datetime(clock.now() + 1)
    assert (await node.tidings.monitor.overview()).workers == 1


@pytest.mark.parametrize("pause", [{"minutes": 4}, {"days": 1}], ids=["running", "run once a day"])
async def test_a_node_that_was_off_for_weeks_prunes_in_the_end(node, finished, machine, start, clock, pause):
    machine.wait(days=40)
    node = await restarted(node, start, clock)
    await run(node, machine, seconds=0)
    assert await node.outcome(finished) == ("sent", None)
    for _ in range(16):
        await run(node, machine, **pause)
    with pytest.raises(NotFoundError):
        await node.tidings.notifications.get(finished)
