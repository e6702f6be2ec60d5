import json
import re
from base64 import b64encode

import http_ece
import jwt
import pytest
from providers.vendors.webpush import AUTH, BROWSER_KEY, KEYS, VAPID_KEY, VENDOR, a_push, public_text
from support.fcm import pem
from support.http_server import HttpServer
from support.vendor import NOW

from tidings.model.category import Priority
from tidings.model.clock import to_instant
from tidings.model.codec import to_plain
from tidings.model.errors import ConfigError
from tidings.model.message import Fault, Sent
from tidings.model.user import WebPushKeys
from tidings.providers.base import ProviderContext
from tidings.providers.push.vapid import Vapid


@pytest.fixture
async def running(tmp_path):
    async with VENDOR.running(tmp_path) as pair:
        yield pair


def decrypted(request):
    return json.loads(http_ece.decrypt(request.body, private_key=BROWSER_KEY, auth_secret=AUTH))


def vapid_claims(header, audience):
    token, key = re.search(r"vapid t=(\S+), k=(\S+)", header).groups()
    assert key == public_text(VAPID_KEY)
    return jwt.decode(
        token, VAPID_KEY.public_key(), ["ES256"], audience=audience, options={"verify_exp": False}
    )


async def test_the_browser_can_decrypt_every_field(running):
    webpush, server = running
    content = {
        "title": "Grüße",
        "body": "Shipped",
        "url": "/orders/1",
        "image": "/1.png",
        "badge": 0,
        "sound": "ding",
        "collapse_key": "order 1/é",
        "data": {"n": [1]},
    }
    await webpush.send(a_push(server.url, content | {"fcm": {"android": {}}}))

    [request] = server.requests
    assert decrypted(request) == {"id": "d-1", **content}
    assert request.headers["content-encoding"] == "aes128gcm"
    assert re.fullmatch(r"[\w-]{1,32}", request.headers["topic"], re.ASCII)


async def test_each_message_has_its_own_salt_and_key(running):
    webpush, server = running
    for _ in range(2):
        await webpush.send(a_push(server.url))
    first, second = (request.body for request in server.requests)
    assert first[:16] != second[:16] and first[21:86] != second[21:86]


@pytest.mark.parametrize(
    ("message", "ttl", "urgency"),
    [
        ({"priority": Priority.CRITICAL, "expires_at": to_instant(NOW) + 900_000}, "900", "high"),
        ({"priority": Priority.LOW}, "2419200", "normal"),
        ({"content": {"body": "Hi", "webpush": {"headers": {"TTL": 0, "Urgency": "low"}}}}, "0", "low"),
    ],
)
async def test_expiry_and_priority_reach_the_push_service(running, message, ttl, urgency):
    webpush, server = running
    await webpush.send(a_push(server.url, **message))
    assert server.requests[0].headers.items() >= {"ttl": ttl, "urgency": urgency}.items()


async def test_the_vapid_token_always_has_between_an_hour_and_a_day_left(running):
    webpush, server = running
    clock = webpush.context.clock
    for _ in range(8):
        await webpush.send(a_push(server.url))
        claims = vapid_claims(server.requests[-1].headers["authorization"], server.url)
        assert claims["sub"] == "mailto:ops@example.com"
        assert 3600 < claims["exp"] - clock.now() / 1000 < 23 * 3600
        clock.advance(hours=5)


def test_each_push_service_gets_a_token_for_its_own_origin():
    vapid = Vapid(VAPID_KEY, "mailto:ops@example.com")
    for endpoint, origin in [
        ("https://Push.Example.com:443/a?b", "https://push.example.com"),
        ("https://me@push.example.net:8443/a", "https://push.example.net:8443"),
    ]:
        assert vapid_claims(vapid.header(endpoint, 0), origin)["aud"] == origin


async def test_the_largest_payload_fills_4096_bytes_and_a_larger_one_is_not_sent(running):
    webpush, server = running
    room = 3993 - len('{"id":"d-1","body":""}')
    assert await webpush.send(a_push(server.url, {"body": "x" * room})) == Sent()
    assert (await webpush.send(a_push(server.url, {"body": "x" * (room + 1)}))).fault is Fault.REJECTED
    assert [len(request.body) for request in server.requests] == [4096]


async def test_keys_in_plain_base64_work_too(running):
    webpush, server = running
    await webpush.send(a_push(server.url, keys=WebPushKeys(KEYS.p256dh + "=", b64encode(AUTH).decode())))
    assert decrypted(server.requests[0])["title"] == "Hi"


@pytest.mark.parametrize(
    "keys",
    [None, WebPushKeys("B" + "A" * 86, KEYS.auth), WebPushKeys(KEYS.p256dh, "AA"), WebPushKeys("é", "é")],
)
async def test_unusable_keys_fail_that_delivery_alone(running, keys):
    webpush, server = running
    failure = await webpush.send(a_push(server.url, keys=keys))
    assert (failure.fault, server.requests) == (Fault.BAD_ADDRESS, [])


async def test_a_private_endpoint_is_not_dialled(tmp_path):
    async with VENDOR.running(tmp_path, context=ProviderContext()) as (webpush, server):
        failure = await webpush.send(a_push(server.url))
    assert (failure.fault, server.connections) == (Fault.BAD_ADDRESS, [])


@pytest.mark.parametrize("content", [{"body": "x" * 3994}, {"webpush": {"headers": {"host": "a"}}}])
async def test_content_that_web_push_cannot_take_is_refused(running, content):
    with pytest.raises(ValueError, match=r"3,993|cannot set"):
        running[0].check_content(content)


async def test_the_key_may_be_a_pem_file(tmp_path):
    (tmp_path / "vapid.pem").write_text(pem(VAPID_KEY))
    async with VENDOR.running(tmp_path, private_key=None, key_file="vapid.pem") as (webpush, server):
        await webpush.send(a_push(server.url))
    assert vapid_claims(server.requests[0].headers["authorization"], server.url)


@pytest.mark.parametrize(
    ("setting", "value"),
    [("private_key", None), ("private_key", public_text(VAPID_KEY)), ("subject", "ops@example.com")],
    ids=["no key", "the public key", "no mailto"],
)
async def test_a_bad_setting_is_named(tmp_path, setting, value):
    with pytest.raises(ConfigError, match=f"providers.vendor.{setting}"):
        async with VENDOR.running(tmp_path, **{setting: value}):
            pass


@pytest.mark.only("sqlite")
async def test_a_key_that_every_push_service_refuses_shows_on_the_provider(start, tmp_path, caplog):
    async with HttpServer(VENDOR.bad_credentials, http2=True) as server:
        settings = VENDOR.settings(server, tmp_path) | {"ca_file": server.ca_file}
        node = await start(providers={"web": settings}, allow_private=["127.0.0.1/32"])
        await node.tidings.templates.put("order", {"category": "transactional", "push": {"body": "Hi"}})
        device = {"platform": "webpush", "keys": to_plain(KEYS)}
        await node.add_users(20, lambda i: {"devices": [device | {"token": f"{server.url}/push/{i}"}]})
        for i in range(20):
            await node.send(user_id=f"u{i}")
        await node.run()

    [provider] = [each for each in (await node.tidings.providers.list()).items if each.name == "web"]
    assert "VAPID key" in (provider.last_error or "")
    assert "web has refused 20 messages in a row" in caplog.text
    assert provider.status == "healthy"
