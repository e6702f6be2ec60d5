"""A claim that has grown old, or was taken away, sends nothing and overwrites nothing."""

import asyncio

import pytest
from support.database import intercepting, on_statements
from support.node import eventually
from support.scripted import REJECTED

from tidings.engine.delivery.recovery import release_lost
from tidings.model.message import Sent


@pytest.mark.parametrize(("answer", "status"), [(REJECTED, "sending"), (Sent(), "sent")])
async def test_an_answer_under_a_lost_claim_keeps_what_happened_since(node, answer, status):
    core, settled = node.tidings.core, asyncio.Event()

    async def noting(access, work, transact):
        result = await transact(access, work)
        if access == "write" and result is None:
            settled.set()
        return result

    node["sms"].hold()
    node["sms"].script(answer)
    sent = await node.send(channels=["sms"])
    await node.tidings.start_worker()
    await eventually(lambda: node["sms"].calls)
    await core.db.write(release_lost, core, 0, 2**63 - 1)  # As another node does after a takeover.
    await eventually(lambda: len(node["sms"].calls) == 2)

    with intercepting(node.tidings, noting):
        node["sms"].release(1)
        await settled.wait()

    delivery = await node.delivery(sent)
    assert (delivery.status, delivery.history[0].event) == (status, "unknown_outcome")


@pytest.mark.only("sqlite")
async def test_a_claim_that_took_too_long_is_given_back_without_a_call(node, monkeypatch):
    calls_by_each_claim = []

    async def noting(access, work, transact):
        result = await transact(access, work)
        if getattr(result, "attempts", None):
            calls_by_each_claim.append(len(node["sms"].calls))
            if len(calls_by_each_claim) == 2:
                monkeypatch.undo()
        return result

    monkeypatch.setattr("tidings.engine.delivery.provider_loop._STALE_CLAIM_SECONDS", -1)  # It is real time.
    sent = await node.send(channels=["sms"])
    with intercepting(node.tidings, noting):
        await node.run()

    assert calls_by_each_claim == [0, 0]
    assert (await node.delivery(sent)).attempts == len(node["sms"].calls) == 1


@pytest.mark.only("sqlite")
async def test_an_expired_code_is_not_sent_when_the_claim_comes_before_the_sweep(node):
    hidden = []

    async def nothing_has_expired(sql, run):
        if "expires_at <= :now AND state <> 'sending'" in sql:
            hidden.append(sql)
            return []
        return await run()

    code = await node.send("code", data={"code": "123456"})
    with on_statements(node.tidings, nothing_has_expired):
        await node.run(minutes=15)

    assert hidden
    assert (await node.outcome(code), node["sms"].calls) == (("suppressed", "expired"), [])
