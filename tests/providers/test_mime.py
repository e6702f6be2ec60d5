"""What we write, the standard library reads back."""

import asyncio
import email.policy
from email.header import decode_header, make_header

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.emails import an_email

from tidings.model.message import Attachment
from tidings.providers.email.letter import Mailbox, compose, read_mailbox
from tidings.providers.email.mime import to_mime

SHOP = Mailbox("hello@example.com", "Shop")
TRICKY = ["=?utf-8?q?x?=", "\n.\n", "\r", "\r\n", " \n", "=", "\n--=_alternative\n", "\n--=_mixed--", "\0"]
bodies = st.lists(st.text() | st.sampled_from([*TRICKY, "x" * 1200, "é" * 400, " " * 75])).map("".join)
characters = st.characters(exclude_categories=["Cc", "Cs", "Zl", "Zp"])
pieces = st.text(characters) | st.sampled_from(["=?utf-8?q?x?=", '"', "\\", ", ", "😀" * 90, "word " * 50])
lines = st.lists(pieces, max_size=5).map(lambda parts: "".join(parts).strip())
names = lines.map(lambda line: line[:250].strip())
files = st.builds(Attachment, names.map(lambda name: f"a{name}.bin"), st.binary(max_size=300))


def build(message, sender=SHOP):
    raw = b"".join(asyncio.run(to_mime(compose(message, sender))))
    return raw, email.message_from_bytes(raw, policy=email.policy.default)


def with_crlf(text):
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n", "\r\n")


@settings(derandomize=True, database=None, deadline=None, max_examples=80)
@given(subject=lines, name=names, text=bodies, html=bodies, attachments=st.lists(files, max_size=2))
def test_any_email_parses_back_to_what_was_given(subject, name, text, html, attachments):
    message = an_email(subject=subject, text=text, html=html, attachments=attachments)
    raw, parsed = build(message, Mailbox("hello@example.com", name))

    assert raw.isascii()
    assert all(len(line) <= 998 and not set(line) & set(b"\r\n\0") for line in raw.split(b"\r\n"))
    assert not any(part.defects for part in parsed.walk())
    assert parsed["Subject"] == subject
    assert [each.addr_spec for each in parsed["From"].addresses] == ["hello@example.com"]
    assert parsed.get_body(["plain"]).get_content() == with_crlf(text)
    assert parsed.get_body(["html"]).get_content() == with_crlf(html)
    found = [(part.get_filename(), part.get_content()) for part in parsed.iter_attachments()]
    assert found == [(each.filename, each.content) for each in attachments]


@pytest.mark.parametrize("name", ["Shop", 'Roth, "Ines" \\ Co.', "Zoë " * 30 + "Ö", "=?utf-8?q?x?="])
def test_a_display_name_reads_back(name):
    raw, parsed = build(an_email(), Mailbox("hello@example.com", name))

    if b"=?" in raw:  # The newer parser puts a space between the encoded words of a name.
        header = email.message_from_bytes(raw)["From"]
        assert str(make_header(decode_header(header))) == f"{name} <hello@example.com>"
    else:
        assert parsed["From"].addresses[0].display_name == name


@pytest.mark.parametrize(
    ("written", "name"),
    [
        (" hello@EXAMPLE.com ", ""),
        ("<hello@example.com>", ""),
        ("Shop, Inc. <hello@example.com>", "Shop, Inc."),
        ('"Shop \\"24\\"" <hello@example.com>', 'Shop "24"'),
        ("Eve <eve@example.com> via Shop <hello@example.com>", "Eve <eve@example.com> via Shop"),
    ],
)
def test_a_sender_is_read_as_people_write_it(written, name):
    assert read_mailbox(written, "from") == Mailbox("hello@example.com", name)


@pytest.mark.parametrize("written", ["a@example.com, b@example.com", "A <a@example.com>, B <b@example.com>"])
def test_a_list_of_senders_is_refused(written):
    with pytest.raises(ValueError, match="reply_to: give one address"):
        read_mailbox(written, "reply_to")


def test_an_attachment_keeps_the_parameters_of_its_type():
    invite = Attachment("invite.ics", b"BEGIN:VCALENDAR", "text/calendar; method=REQUEST")
    [part] = build(an_email(attachments=[invite]))[1].iter_attachments()

    assert (part.get_content_type(), part.get_param("method")) == ("text/calendar", "REQUEST")


def test_an_attached_email_stays_one_file():
    forwarded = Attachment("old.eml", b"Subject: old\r\n\r\nbody", "message/rfc822")
    [part] = build(an_email(attachments=[forwarded]))[1].iter_attachments()

    assert part.get_content() == forwarded.content
