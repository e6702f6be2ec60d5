"""A claim that has grown old, or was taken away, sends nothing and overwrites nothing."""

import pytest
from support.database import on_statements
from support.node import eventually
from support.scripted import REJECTED

from tidings.model.message import Sent


@pytest.mark.parametrize(("answer", "status"), [(REJECTED, "sending"), (Sent(), "sent")])
async def test_an_answer_under_a_lost_claim_keeps_what_happened_since(node, answer, status):
    node["sms"].hold()
    node["sms"].script(answer)
    sent = await node.send(channels=["sms"])
    heartbeat = (await node.tidings.start_worker()).heartbeat
    await eventually(lambda: node["sms"].calls)
    # Under a token that the node does not know, two heartbeats find the delivery abandoned.
    await node.tidings.core.db.write(lambda tx: tx.execute("UPDATE queue SET claim = claim + 1000000"))
    await heartbeat.beat()
    await heartbeat.beat()
    await eventually(lambda: len(node["sms"].calls) == 2)

    node["sms"].release(1)
    await eventually(node.tidings.meter.attempts.total)  # It counts an answer once that is recorded.

    delivery = await node.delivery(sent)
    assert (delivery.status, delivery.history[0].event) == (status, "unknown_outcome")


@pytest.mark.only("sqlite")
async def test_a_claim_that_took_too_long_is_given_back_without_a_call(node, monkeypatch):
    calls_at_each_claim = []

    async def only_the_first_is_stale(sql, run):
        if "SET state = 'sending'" in sql:
            if calls_at_each_claim:
                monkeypatch.undo()
            calls_at_each_claim.append(len(node["sms"].calls))
        return await run()

    monkeypatch.setattr("tidings.engine.delivery.provider_loop._STALE_CLAIM_SECONDS", -1)
    sent = await node.send(channels=["sms"])
    with on_statements(node.tidings, only_the_first_is_stale):
        await node.run()

    assert calls_at_each_claim == [0, 0]
    assert (await node.delivery(sent)).attempts == len(node["sms"].calls) == 1


@pytest.mark.only("sqlite")
async def test_an_expired_code_is_not_sent_when_the_claim_comes_before_the_sweep(node):
    sweeps = []

    async def sweep_finds_nothing(sql, run):
        if "expires_at <= :now AND state <> 'sending'" in sql:
            sweeps.append(sql)
            return []
        return await run()

    code = await node.send("code", data={"code": "123456"})
    with on_statements(node.tidings, sweep_finds_nothing):
        await node.run(minutes=15)

    assert sweeps
    assert (await node.outcome(code), node["sms"].calls) == (("suppressed", "expired"), [])
