import email.policy
from base64 import b64decode

import pytest
from msgspec.structs import replace
from providers.vendors import mailgun, postmark, resend, sendgrid, ses
from support.emails import an_email
from support.http_server import Response

from tidings.model.category import Priority
from tidings.model.errors import ConfigError
from tidings.model.message import Attachment, FailureScope, Fault, Sent

LINK = "https://notify.example.com/u/" + "x" * 121
HEADERS = {
    "Message-ID": "<d-1@news.example.com>",
    "List-Unsubscribe": f"<{LINK}>",
    "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
}
OFFER = an_email(
    subject="Grüße\r\nBcc: eve@example.com",
    html="<p>Hi</p>",
    from_="Café, Inc. <offers@news.example.com>",
    reply_to="help@example.com",
    attachments=[Attachment("a.csv", b"a,b", "text/csv; charset=utf-8")],
    unsubscribe_url=LINK,
)
SUBJECT = "Grüße Bcc: eve@example.com"


def named(value):
    return getattr(value, "__name__", "").rpartition(".")[2] or None


async def request_for(vendor, folder, message=OFFER, **settings):
    async with vendor.VENDOR.running(folder, **settings) as (provider, server):
        assert await provider.send(message) == Sent("m-1")
    [request] = server.requests
    return request


def form_parts(request):
    head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
    parts = email.message_from_bytes(head + request.body).get_payload()
    return {
        part.get_param("name", header="content-disposition"): part.get_payload(decode=True) for part in parts
    }


def assert_is_the_offer(raw):
    for name, value in HEADERS.items():
        assert f"\r\n{name}: {value}\r\n".encode() in raw
    mail = email.message_from_bytes(raw, policy=email.policy.default)
    assert (mail["Subject"], mail["Reply-To"], mail["Bcc"]) == (SUBJECT, "help@example.com", None)
    assert mail["From"] == '"Café, Inc." <offers@news.example.com>'
    assert [(part.get_filename(), part.get_content()) for part in mail.iter_attachments()] == [
        ("a.csv", "a,b")
    ]


async def test_ses_is_given_signed_mime_with_the_unsubscribe_link_unbroken(tmp_path):
    request = await request_for(ses, tmp_path, configuration_set="events")
    body = request.json
    assert_is_the_offer(b64decode(body.pop("Content")["Raw"]["Data"]))
    assert request.path == "/v2/email/outbound-emails"
    assert "/eu-west-1/ses/aws4_request" in request.headers["authorization"]
    assert body == {
        "Destination": {"ToAddresses": ["ada@example.com"]},
        "EmailTags": [{"Name": "tidings_id", "Value": "d-1"}],
        "ConfigurationSetName": "events",
    }


async def test_a_login_link_is_kept_from_click_tracking(tmp_path):
    login = replace(an_email(), priority=Priority.CRITICAL)

    assert form_parts(await request_for(mailgun, tmp_path, login))["o:tracking-clicks"] == b"no"
    assert (await request_for(postmark, tmp_path, login)).json["TrackLinks"] == "None"
    tracking = (await request_for(sendgrid, tmp_path, login)).json["tracking_settings"]
    assert tracking["click_tracking"] == {"enable": False, "enable_text": False}
    overrides = (await request_for(ses, tmp_path, login)).json["ConfigurationOverrides"]
    assert overrides == {"Tracking": {"ClickTrackingEnabled": "DISABLED"}}


async def test_mailgun_is_given_mime_with_the_unsubscribe_link_unbroken(tmp_path):
    request = await request_for(mailgun, tmp_path)
    parts = form_parts(request)
    assert_is_the_offer(parts.pop("message"))
    assert request.path == "/v3/shop.example.com/messages.mime"
    assert b64decode(request.headers["authorization"].removeprefix("Basic ")) == b"api:the-api-key"
    assert parts == {"to": b"ada@example.com", "v:tidings_id": b"d-1"}


async def test_sendgrid_is_given_every_part(tmp_path):
    request = await request_for(sendgrid, tmp_path)
    assert (request.path, request.headers["authorization"]) == ("/v3/mail/send", "Bearer SG.the-api-key")
    assert request.json == {
        "personalizations": [{"to": [{"email": "ada@example.com"}]}],
        "from": {"email": "offers@news.example.com", "name": "Café, Inc."},
        "reply_to": {"email": "help@example.com"},
        "subject": SUBJECT,
        "content": [{"type": "text/plain", "value": "Hi there"}, {"type": "text/html", "value": "<p>Hi</p>"}],
        "headers": HEADERS,
        "custom_args": {"tidings_id": "d-1"},
        "tracking_settings": {"subscription_tracking": {"enable": False}},
        "attachments": [{"content": "YSxi", "filename": "a.csv", "type": "text/csv"}],
    }


async def test_postmark_is_given_every_part(tmp_path):
    request = await request_for(postmark, tmp_path)
    assert (request.path, request.headers["x-postmark-server-token"]) == ("/email", "the-server-token")
    assert request.headers["accept"] == "application/json"
    assert request.json == {
        "From": '"Café, Inc." <offers@news.example.com>',
        "To": "ada@example.com",
        "ReplyTo": "help@example.com",
        "Subject": SUBJECT,
        "TextBody": "Hi there",
        "HtmlBody": "<p>Hi</p>",
        "Headers": [{"Name": k, "Value": v} for k, v in (HEADERS | {"X-PM-KeepID": "true"}).items()],
        "Metadata": {"tidings_id": "d-1"},
        "MessageStream": "broadcast",
        "Attachments": [{"Name": "a.csv", "Content": "YSxi", "ContentType": "text/csv; charset=utf-8"}],
    }


async def test_postmark_sends_all_but_marketing_on_the_transactional_stream(tmp_path):
    assert (await request_for(postmark, tmp_path, an_email())).json["MessageStream"] == "outbound"


async def test_resend_is_given_every_part(tmp_path):
    request = await request_for(resend, tmp_path)
    assert (request.path, request.headers["authorization"]) == ("/emails", "Bearer re_the_api_key")
    assert request.json == {
        "from": '"Café, Inc." <offers@news.example.com>',
        "to": ["ada@example.com"],
        "reply_to": "help@example.com",
        "subject": SUBJECT,
        "text": "Hi there",
        "html": "<p>Hi</p>",
        "headers": HEADERS,
        "tags": [{"name": "tidings_id", "value": "d-1"}],
        "attachments": [{"filename": "a.csv", "content": "YSxi", "content_type": "text/csv; charset=utf-8"}],
    }


async def test_resend_can_recognise_a_later_attempt(tmp_path):
    async with resend.VENDOR.running(tmp_path) as (provider, server):
        await provider.send(OFFER)
        provider.context.clock.advance(hours=1)
        await provider.send(OFFER)
        await provider.send(an_email(id="d-2"))
    assert [request.headers["idempotency-key"] for request in server.requests] == ["d-1", "d-1", "d-2"]
    assert server.requests[0].body == server.requests[1].body


async def test_resend_is_told_no_type_that_contradicts_the_extension(tmp_path):
    request = await request_for(resend, tmp_path, an_email(attachments=[Attachment("a.PDF", b"a,b")]))
    assert request.json["attachments"] == [{"filename": "a.PDF", "content": "YSxi"}]


@pytest.mark.parametrize(
    ("vendor", "answer", "good"),
    [
        (ses, Response(json={"SendingEnabled": True}), True),
        (ses, Response(json={"SendingEnabled": False}), False),
        (ses, ses.error(403, "AccessDeniedException"), True),
        (sendgrid, Response(json={"scopes": ["mail.send"]}), True),
        (sendgrid, Response(json={"scopes": ["stats.read"]}), False),
        (postmark, Response(json={"ID": 1}), True),
        (mailgun, mailgun.error(400, "to parameter is missing"), True),
        (resend, Response(json={"data": []}), True),
        (resend, resend.error(401, "restricted_api_key"), True),
        *[(each, each.VENDOR.bad_credentials, False) for each in (ses, sendgrid, postmark, mailgun, resend)],
    ],
    ids=named,
)
async def test_verifying_sends_nothing_and_passes_a_key_that_may_only_send(tmp_path, vendor, answer, good):
    async with vendor.VENDOR.running(tmp_path) as (provider, server):
        server.answer = answer
        outcome = await provider.verify()
    assert outcome == Sent() if good else outcome.fault is Fault.SETUP
    [request] = server.requests
    assert request.method == "GET" or set(form_parts(request)) == {"o:testmode"}


async def test_an_address_that_ses_cannot_carry_is_refused_without_a_call(tmp_path):
    async with ses.VENDOR.running(tmp_path) as (provider, server):
        with pytest.raises(ValueError, match=r"reply_to: .* only ASCII"):
            provider.check_content({"reply_to": "jörg@example.com"})
        failure = await provider.send(an_email("jörg@example.com"))
    assert (failure.fault, failure.scope, server.requests) == (Fault.REJECTED, FailureScope.DESTINATION, [])


@pytest.mark.parametrize(
    ("vendor", "setting", "value"),
    [
        (ses, "from", "jörg@example.com"),
        (ses, "topic_arns", ["mail"]),
        (mailgun, "from", "jörg@example.com"),
        (mailgun, "domain", "example.com/x"),
        (sendgrid, "webhook_public_key", "SG.the-wrong-key"),
        (postmark, "webhook_password", "hunter2"),
        (resend, "webhook_secret", "re_wrong"),
        (resend, "api_key", "re_a\nb"),
    ],
    ids=named,
)
async def test_a_bad_setting_is_named_and_not_quoted(tmp_path, vendor, setting, value):
    with pytest.raises(ConfigError, match=f"providers.vendor.{setting}") as refusal:
        async with vendor.VENDOR.running(tmp_path, **{setting: value}):
            pass
    assert str(value) not in refusal.value.detail
