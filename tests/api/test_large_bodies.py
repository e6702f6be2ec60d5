"""What is sure to be refused is not parsed, and what is large is parsed in time slices."""

import asyncio
import base64
import json
import time
from contextlib import asynccontextmanager

import pytest
from msgspec import Raw
from support.node import eventually

from tidings.engine.runtime.time_slices import take_time_slice

pytestmark = pytest.mark.only("sqlite")

SEND = '{"idempotency_key": "k", "template": "order", "user_id": "ada", %s}'


def dense(values):
    """Parsing fails at its last number, so any other answer shows that it was only skipped over."""
    return '{"rows": [%s1e999]}' % ("0," * values)


def refusal(problem):
    return problem.get("limit"), problem.get("field")


@pytest.fixture
async def http(node):
    return await node.http()


async def test_a_body_within_the_limits_is_parsed(http):
    reply = await http.post("/v1/notifications", content=(SEND % f'"data": {dense(100)}').ljust(100_000))
    assert "out of range" in reply.json()["detail"]


@pytest.mark.parametrize(
    ("route", "body", "limit", "field"),
    [
        ("POST notifications", SEND % '"data": %s', "data_size", "data"),
        ("POST notifications/preview", SEND % '"user": {"attributes": %s}', "data_size", "user.attributes"),
        ("PATCH users/ada", '{"attributes": %s}', "data_size", "attributes"),
        ("POST campaigns", '{"audience": {"exclude": {"where": %s}}}', "data_size", "audience.exclude.where"),
        ("PUT templates/big", '{"sample": %s}', "template_size", None),
        ("PUT layouts/big", '{"html": %s}', "template_size", None),
        ("POST templates", '{"templates": {"big": %s}}', "template_size", "templates.big"),
        ("POST dead-letters/replay", '{"ids": %s}', "request_values", None),
        ("POST events", '{"data": %s}', "request_values", None),
    ],
)
async def test_an_oversized_part_is_refused_unparsed(http, route, body, limit, field):
    method, path = route.split()
    reply = await http.request(method, f"/v1/{path}", content=body % dense(600_000))
    assert refusal(reply.json()) == (limit, field)


async def test_a_template_under_its_size_may_still_hold_too_many_values(http):
    reply = await http.put("/v1/templates/big", content=f'{{"sample": {dense(300_000)}}}')
    assert refusal(reply.json()) == ("request_values", None)


async def test_base64_hides_no_values(http):
    hidden = base64.b64encode(dense(300_000).encode()).decode()
    event = {"specversion": "1.0", "id": "1", "source": "shop", "type": "sold", "data_base64": hidden}
    assert refusal((await http.post("/v1/events", json=event)).json()) == ("request_values", None)


@pytest.mark.parametrize("path", ["users/batch", "users/import"])
async def test_an_oversized_item_is_refused_unparsed_and_alone(http, path):
    body = f'{{"users": [{{"id": "big", "attributes": {dense(40_000)}}}, {{"id": "small"}}]}}'
    big, small = (await http.post(f"/v1/{path}", content=body)).json()["results"]
    assert (refusal(big), small["id"]) == (("data_size", "attributes"), "small")


async def test_too_many_items_are_refused_unparsed(http):
    reply = await http.post("/v1/topics/news/users", json={"user_ids": [None] * 50_000})
    assert refusal(reply.json()) == ("batch_size", "user_ids")
    reply = await http.post("/v1/templates", json={"layouts": dict.fromkeys(range(50_000))})
    assert refusal(reply.json()) == ("batch_size", "templates")


async def test_a_batch_of_a_million_values_is_refused_whole(http):
    reply = await http.post("/v1/notifications/batch", content=f'{{"notifications": [{dense(1_000_000)}]}}')
    assert (reply.status_code, reply.json()["limit"]) == (413, "request_values")


async def test_a_full_batch_is_taken(http):
    reply = await http.post(
        "/v1/users/batch", json={"users": [{"id": i, "name": "n" * 99} for i in range(1000)]}
    )
    assert [each["created"] for each in reply.json()["results"]] == [True] * 1000


@pytest.mark.parametrize(
    "attributes", [{"text": "ü" * 32_000}, {"rows": [[0]] * 16_000}], ids=["escaped", "spaced"]
)
async def test_white_space_and_escapes_do_not_count(http, attributes):
    reply = await http.patch("/v1/users/ada", content=json.dumps({"attributes": attributes}, indent=4))
    assert reply.json()["attributes"].items() >= attributes.items()


@asynccontextmanager
async def other_long_work():
    """Queues for every time slice of the next seconds. Yields a function that waits out twenty of them."""
    ended = []

    async def step():
        await take_time_slice()
        until = time.monotonic() + 0.005
        while time.monotonic() < until:
            pass
        ended.append(True)

    async def twenty_slices():
        goal = len(ended) + 20
        await eventually(lambda: len(ended) >= goal)

    steps = [asyncio.create_task(step()) for _ in range(2000)]
    try:
        yield twenty_slices
    finally:
        for each in steps:
            each.cancel()
        await asyncio.wait(steps)


async def test_a_code_gets_in_while_large_bodies_wait_for_a_time_slice(node, http):
    heavy = [{"id": i, "attributes": {"notes": "x" * 40_000}} for i in range(3)]
    code = {"idempotency_key": "code", "user_id": "ada", "template": "code", "data": {"code": "1"}}
    async with other_long_work() as twenty_slices:
        large = asyncio.create_task(http.patch("/v1/users/ada", content='{"name": "Bo"}'.ljust(70_000)))
        await twenty_slices()
        assert (await http.post("/v1/notifications", json=code)).status_code == 202
        assert not large.done()
    assert (await large).json()["name"] == "Bo"

    async with other_long_work() as twenty_slices:
        batch = asyncio.create_task(node.tidings.users.batch([Raw(json.dumps(each)) for each in heavy]))
        await twenty_slices()
        assert not batch.done()
    assert [each.created for each in await batch] == [True] * 3


async def test_time_slices_come_in_order_with_the_loop_free_between_and_survive_a_cancel():
    steps = []

    async def step(name):
        await take_time_slice()
        steps.append(name)
        asyncio.get_running_loop().call_soon(steps.append, "other")

    first, canceled, last = (asyncio.create_task(step(name)) for name in ("first", "canceled", "last"))
    await asyncio.sleep(0)
    canceled.cancel()
    await asyncio.gather(first, last)
    assert steps == ["first", "other", "last", "other"]
