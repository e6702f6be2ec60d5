import asyncio

import jwt
import pytest
from providers.vendors.apns import DEVICE_TOKEN, KEY, VENDOR, refusal
from support.fcm import account_key, pem
from support.http_server import HttpServer, Response
from support.vendor import NOW, a_message

from tidings.model.category import Priority
from tidings.model.clock import to_instant
from tidings.model.errors import ConfigError
from tidings.model.message import Fault, Sent
from tidings.model.user import Device

EXPIRED = refusal(403, "ExpiredProviderToken")


@pytest.fixture
async def running(tmp_path):
    async with VENDOR.running(tmp_path) as pair:
        yield pair


def a_push(content=None, environment=None, **more):
    device = Device("apns", DEVICE_TOKEN, environment)
    return a_message("push", DEVICE_TOKEN, content or {"body": "Shipped"}, device=device, **more)


def apple_headers(request):
    return {name.removeprefix("apns-"): value for name, value in request.headers.items() if "apns-" in name}


def tokens(server):
    return [request.headers["authorization"].removeprefix("bearer ") for request in server.requests]


@pytest.mark.parametrize(("priority", "header"), [(Priority.CRITICAL, {}), (Priority.LOW, {"priority": "5"})])
async def test_text_becomes_an_alert_of_its_priority(running, priority, header):
    apns, server = running
    await apns.send(a_push({"title": "Grüße", "body": "Shipped"}, priority=priority))

    [request] = server.requests
    assert request.path == f"/3/device/{DEVICE_TOKEN}"
    assert request.headers["content-type"] == "application/json"
    assert apple_headers(request) == {"topic": "com.example.shop", "push-type": "alert", **header}
    assert request.json == {"aps": {"alert": {"title": "Grüße", "body": "Shipped"}}}


async def test_every_field_and_the_expiry_reach_apple(running):
    apns, server = running
    links = {"url": "shop://orders/1", "image": "https://example.com/1.png"}
    content = {"title": "Hi", "data": {"n": [1]}, "badge": 0, "sound": "ding.caf", "collapse_key": "order-1"}
    await apns.send(a_push(content | links, expires_at=1_900_000_000_999))

    [request] = server.requests
    aps = {"alert": {"title": "Hi"}, "badge": 0, "sound": "ding.caf", "mutable-content": 1}
    assert request.json == {"aps": aps, "n": [1], **links}
    assert apple_headers(request).items() >= {"expiration": "1900000000", "collapse-id": "order-1"}.items()


async def test_data_alone_is_a_background_push_at_the_priority_apple_requires(running):
    apns, server = running
    await apns.send(a_push({"data": {"sync": True}}, priority=Priority.CRITICAL))

    [request] = server.requests
    assert request.json == {"aps": {"content-available": 1}, "sync": True}
    assert apple_headers(request).items() >= {"push-type": "background", "priority": "5"}.items()


async def test_long_collapse_keys_fit_and_stay_distinct(running):
    apns, server = running
    for ending in "12":
        await apns.send(a_push({"body": "Hi", "collapse_key": "é" * 70 + ending}))
    first, second = (apple_headers(request)["collapse-id"] for request in server.requests)
    assert first != second and len(first.encode()) <= 64


async def test_an_override_merges_and_touches_no_other_push(running):
    apns, server = running
    override = {"headers": {"APNs-Priority": 1}, "payload": {"aps": {"alert": {"subtitle": "Order 1"}}}}
    await apns.send(a_push({"title": "Hi", "apns": override}, priority=Priority.LOW))
    await apns.send(a_push({"title": "Hi"}, priority=Priority.LOW))

    assert [(r.headers["apns-priority"], r.json["aps"]["alert"]) for r in server.requests] == [
        ("1", {"title": "Hi", "subtitle": "Order 1"}),
        ("5", {"title": "Hi"}),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"data": {"aps": {}}}, "reserves"),
        ({"url": "shop://a", "data": {"url": "shop://b"}}, "Keep one"),
        ({"body": "x" * 4097}, "4,096"),
        ({"apns": {"aps": {}}}, "headers, payload"),
        ({"apns": {"headers": "apns-priority: 5"}}, "must be an object"),
        ({"apns": {"headers": {"authorization": "x"}}}, "cannot set"),
        ({"apns": {"headers": {"apns-priority": [5]}}}, "string or an integer"),
    ],
)
async def test_content_that_apns_cannot_take_is_refused(running, content, cause):
    with pytest.raises(ValueError, match=cause):
        running[0].check_content(content)


@pytest.mark.parametrize("default", ["production", "sandbox"])
async def test_each_device_goes_to_its_own_environment(tmp_path, default):
    async with (
        HttpServer(http2=True) as sandbox,
        VENDOR.running(tmp_path, sandbox_url=sandbox.url, environment=default) as (apns, production),
    ):
        for environment in ("production", "sandbox", None):
            await apns.send(a_push({"body": environment or "default"}, environment))

    for name, server in (("production", production), ("sandbox", sandbox)):
        bodies = [request.json["aps"]["alert"]["body"] for request in server.requests]
        assert bodies == ([name, "default"] if name == default else [name])


async def test_a_token_is_signed_kept_past_20_minutes_and_renewed_before_60(running):
    apns, server = running
    for _ in range(3):
        await apns.send(a_push())
        apns.context.clock.advance(minutes=25)

    first, second, third = tokens(server)
    assert first == second != third
    assert jwt.get_unverified_header(first)["kid"] == "ABC123DEFG"
    claims = jwt.decode(first, KEY.public_key(), ["ES256"], options={"verify_iat": False})
    assert claims == {"iss": "DEF123GHIJ", "iat": NOW.timestamp()}


async def test_an_expired_token_is_replaced_once_for_all_calls(running):
    apns, server = running
    await apns.send(a_push())
    [old] = tokens(server)
    apns.context.clock.advance(minutes=30)
    server.answer = lambda request: EXPIRED if old in request.headers["authorization"] else Response()

    outcomes = await asyncio.gather(*(apns.send(a_push()) for _ in range(20)))

    assert (set(outcomes), len(set(tokens(server)))) == ({Sent()}, 2)


async def test_a_fresh_token_called_expired_blames_the_clock_and_mints_no_other(running):
    apns, server = running
    server.answer = EXPIRED
    failure = await apns.send(a_push())
    assert (failure.fault, len(server.requests)) == (Fault.SETUP, 1)
    assert "clock" in failure.detail


async def test_the_wrong_environment_kills_no_token_and_is_named(running):
    apns, server = running
    server.answer = refusal(400, "BadDeviceToken")
    failure = await apns.send(a_push())
    assert failure.fault is Fault.BAD_ADDRESS
    assert "BadDeviceToken" in failure.detail and "environment" in failure.detail


async def test_a_dead_token_says_since_when_so_that_a_later_registration_survives(running):
    apns, server = running
    server.answer = refusal(410, "Unregistered", timestamp=to_instant(NOW))
    apns.context.clock.advance(minutes=6)
    failure = await apns.send(a_push())
    assert (failure.fault, failure.dead_since) == (Fault.DEAD_ADDRESS, to_instant(NOW))


async def test_a_token_cannot_change_the_path(running):
    apns, server = running
    failure = await apns.send(a_message("push", "../other", {"body": "Hi"}))
    assert (failure.fault, server.requests) == (Fault.BAD_ADDRESS, [])


async def test_verify_tells_good_credentials_from_bad(running):
    apns, server = running
    server.script(refusal(400, "BadDeviceToken"), VENDOR.bad_credentials)
    assert await apns.verify() == Sent()
    assert (await apns.verify()).fault is Fault.SETUP


@pytest.mark.parametrize(
    ("setting", "value"),
    [("key_file", "absent"), ("key_file", "rsa.pem"), ("key_id", "AuthKey_1"), ("topic", "my app")],
)
async def test_a_bad_setting_is_named(tmp_path, setting, value):
    (tmp_path / "rsa.pem").write_text(pem(account_key()))
    with pytest.raises(ConfigError, match=f"providers.vendor.{setting}"):
        async with VENDOR.running(tmp_path, **{setting: value}):
            pass
