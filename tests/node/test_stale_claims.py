"""A claim that has grown old, or was taken away, sends nothing and overwrites nothing."""

import pytest
from support.node import eventually
from support.scripted import REJECTED

from tidings.engine.delivery import provider_loop as pump
from tidings.engine.delivery import recorder as recording
from tidings.engine.delivery.recovery import release_lost
from tidings.engine.scheduling.jobs import EndExpired
from tidings.model.message import Sent


@pytest.mark.parametrize(("answer", "status"), [(REJECTED, "sending"), (Sent(), "sent")])
async def test_an_answer_under_a_lost_claim_keeps_what_happened_since(node, monkeypatch, answer, status):
    context, settled, settle = node.tidings.core, [], recording.settle

    async def noting(tx, *arguments):
        await settle(tx, *arguments)
        tx.on_commit.append(lambda: settled.append(True))

    monkeypatch.setattr(recording, "settle", noting)
    node["sms"].hold()
    node["sms"].script(answer)
    sent = await node.send(channels=["sms"])
    await node.tidings.start_worker()
    await eventually(lambda: node["sms"].calls)
    await context.db.write(release_lost, context, 0, 2**63 - 1)
    await eventually(lambda: len(node["sms"].calls) == 2)

    node["sms"].release(1)
    await eventually(lambda: settled)

    delivery = await node.delivery(sent)
    assert (delivery.status, delivery.history[0].event) == (status, "unknown_outcome")


@pytest.mark.only("sqlite")
async def test_a_claim_that_took_too_long_is_given_back_without_a_call(node, monkeypatch):
    calls_by_then, release_unsent = [], recording.release_unsent

    async def noting(*arguments):
        calls_by_then.append(len(node["sms"].calls))
        monkeypatch.undo()
        await release_unsent(*arguments)

    monkeypatch.setattr(pump, "_STALE_SECONDS", -1)
    monkeypatch.setattr(recording, "release_unsent", noting)
    sent = await node.send(channels=["sms"])
    await node.run()

    assert calls_by_then == [0]
    assert (await node.delivery(sent)).attempts == len(node["sms"].calls) == 1


@pytest.mark.only("sqlite")
async def test_an_expired_code_is_not_sent_when_the_claim_comes_before_the_sweep(node, monkeypatch):
    async def nothing_yet(*_):
        return False

    monkeypatch.setattr(EndExpired, "pending", nothing_yet)
    code = await node.send("code", data={"code": "123456"})
    await node.run(minutes=15)

    assert (await node.outcome(code), node["sms"].calls) == (("suppressed", "expired"), [])
