"""Clients that are slow, endless or too many, against a node on loopback."""

import asyncio
import json
from contextlib import suppress

import pytest
from support.node import KEY, eventually

from tidings.api import connections, server, wire

pytestmark = pytest.mark.only("sqlite")

PROBE = b"GET /healthz HTTP/1.1\r\n\r\n"
MB = 2**20


def post(size, path="/v1/notifications", key=KEY):
    return f"POST {path} HTTP/1.1\r\nauthorization: Bearer {key}\r\ncontent-length: {size}\r\n\r\n".encode()


class Door:
    def __init__(self, node, http, limiter):
        self.node, self.http, self.limiter = node, http, limiter
        self.writers = []

    async def connect(self, first=b""):
        reader, writer = await asyncio.open_connection(self.http.base_url.host, self.http.base_url.port)
        self.writers.append(writer)
        writer.write(first)
        return reader, writer

    async def unfinished(self, count):
        await eventually(lambda: len(self.limiter.unfinished) == count)

    def wait(self, seconds):
        for _ in range(seconds):
            self.limiter.second_passed()

    async def send_code(self, *, chunked=False):
        request = {"idempotency_key": "code", "user_id": "ada", "template": "code", "data": {"code": "1"}}

        async def chunks():
            yield json.dumps(request).encode()

        body = {"content": chunks()} if chunked else {"json": request}
        return (await self.http.post("/v1/notifications", **body)).status_code


@pytest.fixture
async def door(node, monkeypatch, caplog):
    limiter = connections.ConnectionLimiter()
    monkeypatch.setattr(server, "ConnectionLimiter", lambda: limiter)
    monkeypatch.setattr(wire, "_LARGE_BYTES_AT_ONCE", 4 * MB)
    door = Door(node, await node.http(), limiter)
    yield door
    for writer in door.writers:
        writer.transport.abort()
    assert not [each for each in caplog.get_records("call") if each.levelname == "ERROR"]


async def answer(reader):
    """The status and the body of the next answer."""
    head = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), 20)
    size = int(head.partition(b"content-length: ")[2].split()[0])
    return int(head.split()[1]), json.loads(await reader.readexactly(size))


async def closed(reader):
    with suppress(ConnectionResetError):
        return await asyncio.wait_for(reader.read(), 20) == b""
    return True


@pytest.mark.parametrize(
    "opening",
    [b"GET /healthz HTTP/1.1\r\nx: ", post(1000), post(16 * MB), b"\r\n"],
    ids=["head", "small", "large", "blank"],
)
async def test_a_request_that_trickles_is_timed_out_and_a_code_gets_past_it(door, opening):
    clients = [await door.connect(opening) for _ in range(50)]
    await door.unfinished(50)
    assert await door.send_code() == 202
    door.wait(6)
    for _, writer in clients:
        writer.write(opening[-1:])
    assert await door.send_code() == 202
    door.wait(6)

    for reader, _ in clients:
        assert (await answer(reader))[0] == 408
        assert await closed(reader)


async def test_the_server_itself_counts_the_seconds(door, monkeypatch):
    monkeypatch.setattr(connections, "PATIENCE_SECONDS", 0)
    reader, _ = await door.connect(b"GET /")
    assert (await answer(reader))[0] == 408


async def test_a_slow_upload_that_makes_progress_is_taken(door):
    body = json.dumps({"name": "Bo"}).encode().ljust(400_000)
    reader, writer = await door.connect(post(len(body), "/v1/users/bo").replace(b"POST", b"PUT"))
    for start in range(0, len(body), 100_000):
        await door.unfinished(1)
        door.wait(8)
        writer.write(body[start : start + 100_000])
        for _ in range(3):
            await door.http.get("/healthz")
    assert (await answer(reader))[0] == 200


@pytest.mark.parametrize(
    "opening",
    [
        b"GET /" + b"a" * 40_000,
        b"GET / HTTP/1.1\r\nx: " + b"a" * 40_000,
        b"GET / HTTP/1.1\r\nx: " + b"a" * 40_000 + b"\r\n\r\n",
        b"GET / HTTP/1.1\r\n" + b"x: y\r\n" * 200,
        b"GET / HTTP/1.1\r\n" + b"x: y\r\n" * 200 + b"\r\n",
    ],
    ids=["url", "open value", "value", "open list", "list"],
)
async def test_endless_headers_are_refused(door, opening):
    reader, _ = await door.connect(opening)
    status, problem = await answer(reader)
    assert (status, problem["limit"]) == (431, "header_size")
    assert await closed(reader)


async def test_what_is_not_http_gets_a_problem(door):
    reader, _ = await door.connect(b"\x16\x03\x01 hello")
    assert (await answer(reader))[1]["code"] == "invalid_request"


async def test_announced_bodies_take_no_room_and_stalled_ones_give_it_back(door):
    large = json.dumps({"name": "Bo"}).ljust(MB)

    async def upload():
        return (await door.http.put("/v1/users/bo", content=large)).status_code

    for _ in range(20):
        await door.connect(post(16 * MB))
    await door.unfinished(20)
    assert await upload() == 200

    _, hog = await door.connect(post(16 * MB) + b" " * (4 * MB - 1))
    await eventually(lambda: not hog.transport.get_write_buffer_size())
    for _ in range(100):  # Each takes the server a turn, in which it also reads from the hog.
        await door.http.get("/healthz")
    assert await upload() == 503
    assert await door.send_code(chunked=True) == 202
    door.wait(11)
    assert await upload() == 200


async def test_a_strangers_large_body_is_not_kept_and_buys_no_time(door):
    reader, writer = await door.connect(post(16 * MB, key="wrong"))
    assert (await answer(reader))[0] == 401
    for _ in range(2):
        writer.write(b" " * MB)
        await writer.drain()
        assert await door.send_code() == 202
        door.wait(6)
    assert await closed(reader)


async def test_the_slowest_make_room_when_there_are_too_many(door):
    door.limiter.most_unfinished, door.limiter.most = 20, 40
    slow = [await door.connect(post(1000)) for _ in range(30)]
    for reader, _ in slow[:10]:
        assert (await answer(reader))[0] == 503
    for _ in range(100):
        await door.connect()

    assert await door.send_code() == 202
    assert len(door.limiter.everyone) == 40


async def test_a_connection_that_never_speaks_is_closed(door):
    reader, _ = await door.connect()
    [connection] = await eventually(lambda: list(door.limiter.everyone))
    connection.timeout_keep_alive = 0
    door.wait(1)
    assert await closed(reader)


async def test_a_short_pipeline_is_answered_and_a_long_one_is_cut_off(door):
    reader, writer = await door.connect(PROBE * 5)
    assert [(await answer(reader))[0] for _ in range(5)] == [200] * 5
    writer.write(PROBE * 1000)
    answers = await reader.read()
    assert answers.count(b"HTTP/1.1 200") == connections.PIPELINED
    assert answers.count(b"connection: close") == 1


async def test_a_client_that_does_not_read_is_dropped(door):
    await door.node.add_users(40, lambda i: {"attributes": {"notes": "x" * 60_000}})
    await door.connect(f"GET /v1/users HTTP/1.1\r\nauthorization: Bearer {KEY}\r\n\r\n".encode() * 10)

    def dropped():
        door.wait(10)
        return not door.limiter.everyone

    await eventually(lambda: any(each.flow.write_paused for each in door.limiter.everyone))
    await eventually(dropped)


async def test_batches_that_pile_up_are_turned_away_whole_and_a_code_is_not(door, monkeypatch):
    monkeypatch.setattr(wire, "_BATCH_ITEMS_AT_ONCE", 20)
    db, go_on, waiting = door.node.tidings.core.db, asyncio.Event(), []

    async def slow_chore(*arguments):
        waiting.append(arguments)
        await go_on.wait()
        return await db.write(*arguments)

    def batch(name):
        items = [{"idempotency_key": f"{name}{i}", "user_id": "ada", "template": "order"} for i in range(10)]
        return door.http.post("/v1/notifications/batch", json={"notifications": items})

    monkeypatch.setattr(db, "write_bulk", slow_chore)
    first = asyncio.gather(batch("a"), batch("b"))
    await eventually(lambda: len(waiting) == 2)
    refused = await batch("c")
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
    assert await door.send_code() == 202
    go_on.set()
    assert [each.status_code for each in await first] == [200, 200]
    assert not any(each["duplicate"] for each in (await batch("c")).json()["results"])
