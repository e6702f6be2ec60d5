"""The data of the `security` category is never shown, and does not outlive its notification."""

import logging
from urllib.parse import quote

import pytest
from support.node import eventually

from tidings.model.message import Failure, Fault

CODE = "493817"


async def stored_data(node):
    async def read(tx):
        return await tx.column("SELECT data FROM submissions WHERE data IS NOT NULL")

    return await node.tidings.core.db.read(read)


async def test_a_code_is_shown_nowhere_and_is_erased_when_it_is_finished(start, caplog):
    caplog.set_level(logging.DEBUG, "tidings")
    node = await (
        await start(retry={"max_attempts": 2}, categories={"security": {"expires_in": "5m"}})
    ).seed()
    echo = Failure(Fault.TRANSIENT, f"503 could not send 'Your code is {CODE}'")
    node["sms"].hold()
    node["sms"].script(ValueError(f"cannot encode {CODE}"), echo)
    http = await node.http()
    request = {"idempotency_key": f"ada-{CODE}", "user_id": "ada", "template": "code", "data": {"code": CODE}}
    sent = (await http.post("/v1/notifications", json=request)).json()["notification_id"]

    async def all_that_is_shown():
        paths = (f"notifications/{sent}", "notifications", "dead-letters", "providers")
        replies = [await http.get(f"/v1/{path}") for path in paths]
        replies.append(await http.post("/v1/notifications/preview", json=request))
        assert {reply.status_code for reply in replies} == {200}
        return "".join(reply.text for reply in replies) + caplog.text

    assert CODE not in await all_that_is_shown()
    assert CODE in str(await stored_data(node))
    node["sms"].release()
    await node.run()
    await node.run(seconds=1)

    assert node["sms"].calls[-1].content == {"text": f"Your code is {CODE}"}
    assert (await node.delivery(sent)).last_error == "503 could not send 'Your code is [hidden]'"
    assert CODE not in await all_that_is_shown()
    assert await stored_data(node) == []
    assert (await http.post("/v1/notifications", json=request)).json()["duplicate"]


@pytest.mark.only("sqlite")
@pytest.mark.parametrize(
    ("source", "code", "respell", "telling"),
    [
        ("{{ code|upper }}", "kxqzvw", str, "KXQZVW"),
        ("{{ code|number }}", 493817, str, "817"),
        ("{{ code }}", "https://example.com/reset?t=Zm9vYmFy", quote, "Zm9vYmFy"),
    ],
)
async def test_a_secret_stays_hidden_when_it_is_respelled(node, source, code, respell, telling):
    await node.tidings.templates.put("code", {"category": "security", "sms": {"text": source}})
    node["sms"].answer = lambda message: Failure(Fault.REJECTED, f"400 {respell(message.content['text'])}")
    sent = await node.send("code", data={"code": code})
    await node.run()

    error = (await node.delivery(sent)).last_error
    assert telling in node["sms"].calls[0].content["text"]
    assert error.startswith("400 ") and telling not in error


@pytest.mark.only("sqlite")
async def test_a_refused_request_does_not_quote_the_code(node):
    http = await node.http()
    for source in ("{{ code|number }}", "{{ code|datetime }}", "{{ 1|currency(code) }}", "{{ code + 1 }}"):
        await node.tidings.templates.put("code", {"category": "security", "sms": {"text": source}})
        request = {"idempotency_key": "k", "user_id": "ada", "template": "code", "data": {"code": f"x{CODE}"}}
        reply = await http.post("/v1/notifications", json=request)
        assert (reply.status_code, CODE in reply.text) == (422, False), reply.text


async def test_a_finished_code_is_erased_behind_a_backlog_that_then_expires(node):
    await node.tidings.providers.pause("sms")
    request = {"user_id": "ada", "template": "code", "data": {"code": "111111"}}
    await node.tidings.notifications.send_batch([request | {"idempotency_key": str(i)} for i in range(450)])
    await node.tidings.notifications.cancel(await node.send("code", data={"code": CODE}))
    await node.run(minutes=14)

    async def erased(code):
        return code not in str(await stored_data(node))

    await eventually(lambda: erased(CODE))
    assert len(await stored_data(node)) == 450
    await node.run(minutes=1)
    await eventually(lambda: erased("111111"))
