"""A node that may open only 256 files."""

import asyncio
import json

import httpx2
import pytest
from support import process
from support.http_server import HANG, Response
from support.node import KEY, eventually
from support.process import webhook

CLIENTS = 400


@pytest.fixture
async def node(serve, database, gateway, tmp_path, monkeypatch):
    limited = tmp_path / "limited"
    limited.write_text(f'#!/bin/sh\nulimit -n 256\nexec "{process.COMMAND}" "$@"\n')
    limited.chmod(0o700)
    monkeypatch.setattr(process, "COMMAND", limited)
    providers = {"pager": webhook("pager", gateway.url, concurrency=500, timeout="100s")}
    node = await serve(database=database, providers=providers).ready()
    await node.call("PUT", "/v1/users/ada", {"addresses": {"pager": "ada"}})
    for name, category in (("code", "security"), ("order", "transactional")):
        await node.call("PUT", f"/v1/templates/{name}", {"category": category, "pager": {"text": name}})
    return node


def send(template, key):
    return {"idempotency_key": key, "template": template, "user_id": "ada"}


async def sent(node):
    return (await node.call("GET", "/v1/overview"))["totals"]["sent"]


async def test_idle_clients_keep_out_neither_a_code_nor_the_calls_to_providers(node, gateway):
    assert "the concurrency of pager is 69" in node.output
    token = (await node.call("POST", "/v1/users/ada/inbox/token"))["token"]
    url, writers, total = node.http.base_url, [], 0
    openings = [b"", b"GET /healthz HTTP/1.1\r\n\r\n", b"GET /he"]
    openings.append(f"GET /inbox/stream?token={token} HTTP/1.1\r\n\r\n".encode())
    try:
        for number, opening in enumerate(openings):
            for _ in range(CLIENTS):
                writers.append((await asyncio.open_connection(url.host, url.port))[1])
                writers[-1].write(opening)
            gateway.answer = HANG
            async with httpx2.AsyncClient(base_url=url, headers=node.http.headers, timeout=60) as newcomer:
                code = await newcomer.post("/v1/notifications", json=send("code", f"code-{number}"))
                assert code.status_code == 202
                batch = {"notifications": [send("order", f"{number}-{i}") for i in range(299)]}
                await newcomer.post("/v1/notifications/batch", json=batch)
            await gateway.received(total + 65)
            gateway.answer = Response()
            for request in gateway.requests[total:]:
                request.respond(Response())
            total += 300
            await gateway.received(total)
            while writers:
                writers.pop().transport.abort()
    finally:
        for writer in writers:
            writer.transport.abort()

    async def all_sent():
        return await sent(node) == total

    await node.http.aclose()
    node.http = httpx2.AsyncClient(base_url=url, headers={"authorization": f"Bearer {KEY}"})
    await eventually(all_sent)
    assert 'outcome="transient",provider="pager"} 0.0' in (await node.http.get("/metrics")).text
    assert '"error"' not in node.output.lower()


@pytest.mark.only("sqlite")
async def test_more_callers_than_descriptors_all_get_their_turn(node):
    url = node.http.base_url
    clients = [await asyncio.open_connection(url.host, url.port) for _ in range(CLIENTS)]
    for number, (_, writer) in enumerate(clients):
        body = json.dumps(send("order", str(number)))
        head = (
            f"POST /v1/notifications HTTP/1.1\r\nauthorization: Bearer {KEY}\r\ncontent-length: {len(body)}"
        )
        writer.write(f"{head}\r\n\r\n{body}".encode())
    answers = {await reader.readline() for reader, _ in clients}
    for _, writer in clients:
        writer.close()
    assert answers == {b"HTTP/1.1 202 Accepted\r\n"}
