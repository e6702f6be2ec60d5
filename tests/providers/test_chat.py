from importlib.metadata import version

import pytest
from providers.vendors import discord, slack, teams, telegram
from support.http_server import DROP, Response
from support.vendor import a_message

from tidings.model.message import FailureScope as Scope
from tidings.model.message import Fault, Sent
from tidings.providers.base import ProviderContext

VENDORS = {
    "slack": slack.VENDOR,
    "discord": discord.VENDOR,
    "teams": teams.VENDOR,
    "telegram": telegram.VENDOR,
}
WITH_WEBHOOKS = ["slack", "discord", "teams"]
SECRET = "the-secret-part-of-the-url"
HOOK = f"/api/webhooks/1/{SECRET}"
MOVED = telegram.error(400, "Bad Request: upgraded", parameters={"migrate_to_chat_id": -100456})


@pytest.fixture
def send(tmp_path):
    """Gives the outcome and the requests. An address that starts with / is a URL on the test's server."""

    async def send(channel, to, content=None, answer=None, **settings):
        content = content or {"text": "Hi"}
        async with VENDORS[channel].running(tmp_path, **settings) as (provider, server):
            server.answer = answer or server.answer
            provider.check_content(content)
            address = server.url + to if to.startswith("/") else to
            return await provider.send(a_message(channel, address, content)), server.requests

    return send


async def test_slack_posts_to_a_channel_with_the_bot_token(send):
    content = {"text": "Hi", "blocks": [{"type": "divider"}]}
    _, [request] = await send("slack", "#alerts", content)
    assert (request.path, request.json) == ("/api/chat.postMessage", {"channel": "#alerts", **content})
    assert request.headers["authorization"] == f"Bearer {slack.TOKEN}"


async def test_a_slack_webhook_never_sees_the_bot_token(send):
    outcome, [request] = await send("slack", HOOK, answer=Response(body="ok"))
    assert (outcome, request.path, request.json) == (Sent(), HOOK, {"text": "Hi"})
    assert "authorization" not in request.headers


async def test_a_slack_channel_without_a_token_names_the_setting(send):
    failure, requests = await send("slack", "#alerts", token=None)
    assert (failure.fault, failure.scope, requests) == (Fault.SETUP, Scope.DESTINATION, [])
    assert "providers.vendor.token" in failure.detail


async def test_discord_waits_for_the_verdict_and_lets_nothing_ping(send):
    _, [request] = await send("discord", f"{HOOK}?thread_id=5&wait=false", {"text": "@everyone"})
    assert request.query == {"thread_id": "5", "wait": "true"}
    assert request.json == {"content": "@everyone", "allowed_mentions": {"parse": []}}


async def test_discord_is_told_who_calls_in_the_form_that_it_requires(send):
    _, [request] = await send("discord", HOOK)
    assert request.headers["user-agent"] == f"DiscordBot (https://notify.example.com, {version('tidings')})"


async def test_a_discord_template_may_choose_whom_it_pings(send):
    _, [request] = await send(
        "discord", HOOK, {"embeds": [{"title": "A"}], "allowed_mentions": {"roles": ["7"]}}
    )
    assert request.json == {"embeds": [{"title": "A"}], "allowed_mentions": {"parse": [], "roles": ["7"]}}


async def test_teams_wraps_text_in_an_adaptive_card(send):
    _, [request] = await send("teams", "/invoke?sp=%2Frun", {"title": "Down", "text": "Since 9"})
    [attachment] = request.json["attachments"]
    assert request.target == "/invoke?sp=%2Frun"
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert [block["text"] for block in attachment["content"]["body"]] == ["Down", "Since 9"]


async def test_teams_sends_the_authors_own_card(send):
    card = {"version": "1.5", "body": [{"type": "Image", "url": "https://example.com/a.png"}]}
    _, [request] = await send("teams", HOOK, {"card": card})
    assert request.json["attachments"][0]["content"] == {"type": "AdaptiveCard", **card}


async def test_a_card_that_teams_would_drop_unseen_fails_here(send):
    failure, requests = await send("teams", HOOK, {"text": "ü" * 15_000})
    assert (failure.fault, requests) == (Fault.REJECTED, [])


async def test_telegram_sends_html(send):
    text = '<b>Hi</b> {% if a <b %}<a href="{{ url }}">x</a>{% endif %}<tg-spoiler>y</tg-spoiler>'
    _, [request] = await send("telegram", "@shop_news", {"text": text})
    assert request.path == f"/bot123:{telegram.SECRET}/sendMessage"
    assert request.json == {"chat_id": "@shop_news", "text": text, "parse_mode": "HTML"}


async def test_a_telegram_group_that_moved_is_reached_under_its_new_id(send):
    def answer(request):
        return MOVED if request.json["chat_id"] == "-456" else telegram.VENDOR.success

    outcome, requests = await send("telegram", "-456", answer=answer)
    assert (outcome, [each.json["chat_id"] for each in requests]) == (Sent("7"), ["-456", "-100456"])


async def test_a_telegram_group_is_followed_only_once(send):
    failure, _ = await send("telegram", "-456", answer=MOVED)
    assert failure.fault is Fault.BAD_ADDRESS and "change the address to -100456" in failure.detail


@pytest.mark.parametrize("channel", WITH_WEBHOOKS)
@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (lambda request: Response(404, f"Cannot POST {request.target}"), Fault.BAD_ADDRESS),
        (Response(302, headers={"location": "/elsewhere"}), Fault.BAD_ADDRESS),
        (Response(503), Fault.TRANSIENT),
        (DROP, Fault.UNKNOWN),
    ],
)
async def test_a_users_webhook_fails_alone_and_stays_secret(send, channel, answer, fault):
    failure, requests = await send(channel, HOOK, answer=answer)
    assert (failure.fault, failure.scope, len(requests)) == (fault, Scope.DESTINATION, 1)
    assert SECRET not in failure.detail


@pytest.mark.parametrize("channel", WITH_WEBHOOKS)
async def test_a_users_webhook_cannot_reach_a_private_address(send, channel):
    failure, requests = await send(channel, HOOK, context=ProviderContext())
    assert (failure.fault, failure.scope, requests) == (Fault.BAD_ADDRESS, Scope.DESTINATION, [])
    assert "allow_private" in failure.detail


@pytest.mark.parametrize(("channel", "method"), [("slack", "auth.test"), ("telegram", "getMe")])
async def test_verifying_a_bot_token_sends_nothing(tmp_path, channel, method):
    async with VENDORS[channel].running(tmp_path) as (provider, server):
        server.script(Response(json={"ok": True, "result": {"id": 123}}), VENDORS[channel].bad_credentials)
        assert await provider.verify() == Sent()
        assert (await provider.verify()).fault is Fault.SETUP
    assert {request.path.rpartition("/")[2] for request in server.requests} == {method}


@pytest.mark.parametrize(
    ("channel", "content", "cause"),
    [
        ("slack", {"blocks": [{"type": "divider"}] * 51}, "at most 50"),
        ("slack", {"blocks": {"type": "divider"}}, "list of objects"),
        ("discord", {"text": "a" * 2001}, "2,000"),
        ("discord", {"embeds": [{}] * 11}, "at most 10"),
        ("discord", {"text": "Hi", "allowed_mentions": {"role": ["7"]}}, "Did you mean 'roles'"),
        ("teams", {"text": "Hi", "card": {"body": []}}, "whole message"),
        ("teams", {"card": {"@type": "MessageCard"}}, "Adaptive Card"),
        ("telegram", {"text": "a<br/>b"}, "no <br> tag"),
        ("telegram", {"text": "a" * 4097}, "4,096"),
    ],
)
async def test_content_that_the_vendor_cannot_take_is_refused(send, channel, content, cause):
    with pytest.raises(ValueError, match=cause):
        await send(channel, HOOK, content)
