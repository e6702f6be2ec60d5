"""An answer's head waits for its body. Whatever has none still leaves."""

import asyncio

import pytest
from support.node import KEY, eventually

from tidings.api import connections, server

pytestmark = pytest.mark.only("sqlite")


@pytest.fixture
def crowd(monkeypatch):
    crowd = connections.Crowd()
    monkeypatch.setattr(server, "Crowd", lambda: crowd)
    return crowd


@pytest.fixture
async def stream(node, crowd):
    url = (await node.http()).base_url
    reader, writer = await asyncio.open_connection(url.host, url.port)
    yield reader, writer
    writer.transport.abort()


async def until(reader, end=b"\r\n\r\n"):
    return await asyncio.wait_for(reader.readuntil(end), 20)


async def test_a_client_that_asks_before_it_sends_a_body_is_told_to_go_on(stream):
    reader, writer = stream
    head = f"PUT /v1/users/bob HTTP/1.1\r\nauthorization: Bearer {KEY}\r\ncontent-length: 2\r\n"
    writer.write(head.encode() + b"expect: 100-continue\r\n\r\n")
    assert await until(reader) == b"HTTP/1.1 100 Continue\r\n\r\n"
    writer.write(b"{}")
    assert (await until(reader)).startswith(b"HTTP/1.1 20")


async def test_heads_without_a_body_keep_their_place_in_a_pipeline(stream):
    reader, writer = stream
    writer.write(b"HEAD /nowhere HTTP/1.1\r\n\r\nGET /healthz HTTP/1.1\r\nconnection: close\r\n\r\n")

    assert (await until(reader)).startswith(b"HTTP/1.1 404")
    assert (await until(reader)).startswith(b"HTTP/1.1 200")
    assert (await asyncio.wait_for(reader.read(), 20)).endswith(b"}")


async def test_a_connection_that_is_idle_after_an_answer_is_closed(stream, crowd):
    reader, writer = stream
    [connection] = await eventually(lambda: list(crowd.everyone))
    writer.write(b"GET /healthz HTTP/1.1\r\n\r\n")
    await until(reader, b"}")
    connection.timeout_keep_alive = 0
    crowd.second_passed()

    assert await asyncio.wait_for(reader.read(), 20) == b""
