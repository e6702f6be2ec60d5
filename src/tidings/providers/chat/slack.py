"""Slack. An address that is a URL is an incoming webhook; any other goes through chat.postMessage."""

from collections.abc import Iterable
from functools import cached_property
from typing import Annotated

from msgspec import Meta, Struct

from tidings.model.chat_addresses import is_url
from tidings.model.codec import to_json
from tidings.model.message import Failure, FailureScope, Fault, Message, Outcome, Sent
from tidings.model.template import Content
from tidings.providers.chat.user_webhook import webhook_failure
from tidings.providers.content_checks import check_length, check_objects
from tidings.providers.http import JSON, HttpProvider, HttpSettings, Reply, Transport

_LONGEST_TEXT = 40_000
_MOST_BLOCKS = 50
# Without the charset, the Web API adds a warning to every answer.
_JSON_IN_UTF8 = f"{JSON}; charset=utf-8"

_WEBHOOK_FAULTS = dict.fromkeys(
    ("no_service", "no_service_id", "no_team", "team_disabled", "channel_not_found", "channel_is_archived"),
    Fault.DEAD_ADDRESS,
)
_ABOUT_THE_CHANNEL = {
    "is_archived": Fault.DEAD_ADDRESS,
    # Inviting the bot cures these, so the address is kept. A private channel is "not found" until then.
    **dict.fromkeys(("channel_not_found", "not_in_channel", "restricted_action"), Fault.BAD_ADDRESS),
    "rate_limited": Fault.THROTTLED,
}
_ABOUT_THE_SERVICE = {
    **dict.fromkeys(
        (
            "not_authed",
            "invalid_auth",
            "account_inactive",
            "token_expired",
            "token_revoked",
            "missing_scope",
            "no_permission",
            "not_allowed_token_type",
            "accesslimited",
            "ekm_access_denied",
            "org_login_required",
            "team_access_not_granted",
        ),
        Fault.SETUP,
    ),
    **dict.fromkeys(("ratelimited", "message_limit_exceeded"), Fault.THROTTLED),
    **dict.fromkeys(("service_unavailable", "request_timeout", "team_added_to_org"), Fault.TRANSIENT),
    # Slack warns that part of the operation may have succeeded.
    **dict.fromkeys(("internal_error", "fatal_error"), Fault.UNKNOWN),
}


class SlackSettings(HttpSettings, kw_only=True):
    token: Annotated[str, Meta(pattern=r"^[!-~]+\Z")] | None = None
    """A bot token with `chat:write`. Incoming webhooks need none."""


class _Answer(Struct):
    ok: bool
    ts: str | None = None
    error: str = ""


class Slack(HttpProvider[SlackSettings]):
    Settings = SlackSettings
    route = "slack"
    default_base_url = "https://slack.com"

    def secrets(self) -> Iterable[str | None]:
        return (self.settings.token,)

    def check_content(self, content: Content) -> None:
        check_length(content, "text", _LONGEST_TEXT, "Slack")
        check_objects(content, "blocks", _MOST_BLOCKS, "Slack")

    async def send(self, message: Message) -> Outcome:
        urgent = message.priority.urgent
        if is_url(message.to):
            reply = await self._webhooks.post(message.to, to_json(message.content), (JSON,), urgent=urgent)
            answer = reply.text.strip()
            return (
                Sent() if reply.ok and answer == "ok" else webhook_failure(reply, _WEBHOOK_FAULTS.get(answer))
            )
        if self.settings.token is None:
            detail = f"Only webhook URLs can be reached until providers.{self.name}.token is set."
            return Failure(Fault.SETUP, detail, scope=FailureScope.RECIPIENT)
        return await self._call("chat.postMessage", {**message.content, "channel": message.to}, urgent=urgent)

    async def verify(self) -> Outcome | None:
        return await self._call("auth.test", {}, urgent=True) if self.settings.token else None

    @cached_property
    def _webhooks(self) -> Transport:
        return self.new_transport(user_urls=True)

    async def _call(self, method: str, arguments: Content, *, urgent: bool) -> Outcome:
        headers = (_JSON_IN_UTF8, f"authorization: Bearer {self.settings.token}")
        url = f"{self.base_url}/api/{method}"
        return _outcome(await self.http.post(url, to_json(arguments), headers, urgent=urgent))


def _outcome(reply: Reply) -> Outcome:
    if reply.status == 429:
        return reply.failure(scope=FailureScope.RECIPIENT)  # The limit is for each channel.
    answer = reply.json(_Answer)
    if answer is None or not reply.ok:
        return reply.failure(Fault.SETUP if reply.status == 404 else None)
    if answer.ok:
        return Sent(answer.ts)
    if fault := _ABOUT_THE_CHANNEL.get(answer.error):
        return reply.failure(fault, scope=FailureScope.RECIPIENT)
    return reply.failure(_ABOUT_THE_SERVICE.get(answer.error, Fault.REJECTED))
