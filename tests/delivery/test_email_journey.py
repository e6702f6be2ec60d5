"""From a request to the bytes that a real SMTP server receives."""

import re
from base64 import b64encode

import pytest
from support.smtp_server import SmtpServer

from tidings.model.errors import TidingsError

pytestmark = pytest.mark.only("sqlite")


@pytest.mark.only("sqlite", "postgres")
async def test_a_long_unsubscribe_link_arrives_unbroken_and_works(start):
    root = "https://notify.example.com/" + "long/" * 20 + "path"
    async with SmtpServer() as server:
        node = await (await start(providers={"mail": server.settings()}, public_url=root)).seed()
        for template in ("sale", "order"):
            await node.send(template)
            await node.run()
    sale, order = (mail.raw for mail in server.mails)
    [url] = re.findall(rb"\r\nList-Unsubscribe: <([!-~]+)>\r\n", sale)
    assert len(url) > 150
    assert b"\r\nList-Unsubscribe-Post: List-Unsubscribe=One-Click\r\n" in sale
    assert b"List-Unsubscribe" not in order
    await (await node.http()).post(url.decode().removeprefix(root), data={"List-Unsubscribe": "One-Click"})
    assert (await node.tidings.preferences.get("ada")).categories == {"marketing": False}


async def test_an_email_carries_its_layout_reply_address_and_attachment(start):
    async with SmtpServer() as server:
        node = await (await start(providers={"mail": server.settings()})).seed()
        http = await node.http()
        (await http.put("/v1/layouts/shop", json={"html": "<main>{{ content }}</main>"})).raise_for_status()
        email = {
            "subject": "Bill",
            "html": "<p>{{ note }}</p>",
            "layout": "shop",
            "reply_to": "help@example.com",
        }
        await node.tidings.templates.put("bill", {"category": "transactional", "email": email})
        file = {
            "filename": "Grüße.pdf",
            "content_type": "application/pdf",
            "content": b64encode(b"\0\xff").decode(),
        }
        await node.send("bill", data={"note": "<b>"}, attachments=[file])
        await node.run()
    [mail] = server.mails
    [attachment] = mail.parsed.iter_attachments()
    assert mail.body("html") == "<main><p>&lt;b&gt;</p></main>"
    assert mail.parsed["reply-to"] == "help@example.com"
    assert (attachment.get_filename(), attachment.get_content()) == ("Grüße.pdf", b"\0\xff")


async def test_marketing_email_without_a_public_url_is_refused(start):
    node = await (await start(public_url=None)).seed()
    for attempt in (node.send, node.campaign):
        with pytest.raises(TidingsError, match="Set public_url"):
            await attempt("sale")
    assert await node.send("sale", channels=["sms"])


async def test_a_message_that_renders_blank_is_refused(node):
    text = " {% if late %}Late{% endif %}\n"
    await node.tidings.templates.put("late", {"category": "transactional", "sms": {"text": text}})
    with pytest.raises(TidingsError, match="empty") as refusal:
        await node.send("late")
    assert refusal.value.code == "template_error"
    assert await node.send("late", data={"late": True})
