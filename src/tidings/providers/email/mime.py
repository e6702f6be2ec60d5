"""Writes a letter as MIME: the same bytes every time, with CRLF line ends.

The standard library's generator takes some twenty times as long, and encodes a long List-Unsubscribe
header in a way that mail clients do not read.
"""

import asyncio
import re
from base64 import b64encode, encodebytes
from binascii import b2a_qp
from collections.abc import Iterator
from email.utils import formatdate
from functools import lru_cache
from urllib.parse import quote

from tidings.model.message import Attachment
from tidings.providers.email.letter import Letter, Mailbox

# Whole characters of UTF-8, few enough that an encoded word fits a line of 76 beside its header's name.
_WORD = re.compile(rb".{1,39}(?![\x80-\xbf])", re.DOTALL)
_ATOMS = re.compile(r"[A-Za-z0-9]+(?: [A-Za-z0-9]+)*")
_LONGEST_PLAIN = 900
_PIECE_BYTES = 57 * 4096  # Whole lines of base64, and about a millisecond of work.


class _Multipart:
    """The header and the boundary lines of one multipart body."""

    def __init__(self, kind: bytes) -> None:
        # Neither quoted-printable nor base64 can hold "=_", so no content can imitate this boundary.
        self.between = b"\n--=_%b\n" % kind
        self.start = b'Content-Type: multipart/%b; boundary="=_%b"\n' % (kind, kind) + self.between
        self.end = b"\n--=_%b--\n" % kind


_ALTERNATIVE = _Multipart(b"alternative")
_MIXED = _Multipart(b"mixed")


async def to_mime(letter: Letter) -> list[bytes]:
    """Returns the email in pieces. Only the first, with the texts, can have a line that starts with a dot.

    Other work runs between the pieces of a large attachment.
    Raises ValueError if a text is not valid Unicode.
    """
    pieces = []
    for piece in _pieces(letter):
        pieces.append(piece.replace(b"\n", b"\r\n"))
        if len(piece) > _PIECE_BYTES:
            await asyncio.sleep(0)
    return pieces


def _pieces(letter: Letter) -> Iterator[bytes]:
    headers = [
        f"From: {_mailbox(letter.sender)}",
        f"To: {letter.to}",
        f"Subject: {letter.subject if _is_plain(letter.subject) else _encoded_words(letter.subject)}",
        f"Date: {_date(letter.created_at // 1000)}",
        f"Message-ID: {letter.message_id}",
    ]
    if letter.reply_to:
        headers.append(f"Reply-To: {_mailbox(letter.reply_to)}")
    headers += [f"{name}: {value}" for name, value in letter.unsubscribe_headers().items()]
    headers.append("MIME-Version: 1.0\n")

    texts = ((b"plain", letter.text), (b"html", letter.html))
    parts = [_text_part(kind, text) for kind, text in texts if text is not None]
    body = (
        parts[0]
        if len(parts) == 1
        else _ALTERNATIVE.start + _ALTERNATIVE.between.join(parts) + _ALTERNATIVE.end
    )
    head = "\n".join(headers).encode()
    if not letter.attachments:
        yield b"".join((head, body, b"" if body.endswith(b"\n") else b"\n"))
        return
    yield head + _MIXED.start + body
    for attachment in letter.attachments:
        yield _MIXED.between + _attachment_head(attachment)
        for start in range(0, len(attachment.content), _PIECE_BYTES):
            yield encodebytes(attachment.content[start : start + _PIECE_BYTES])
    yield _MIXED.end


def unencoded_mailbox(mailbox: Mailbox) -> str:
    """Returns `Name <address>` in Unicode, for a vendor that encodes it itself."""
    name = mailbox.name
    if not name:
        return mailbox.address
    return f"{name if _ATOMS.fullmatch(name) else _quoted(name)} <{mailbox.address}>"


@lru_cache(maxsize=1024)
def _mailbox(mailbox: Mailbox) -> str:
    if _is_plain(mailbox.name):
        return unencoded_mailbox(mailbox)
    return f"{_encoded_words(mailbox.name)}\n <{mailbox.address}>"


@lru_cache(maxsize=16)
def _date(seconds: int) -> str:
    return formatdate(seconds, usegmt=True).replace("GMT", "+0000")


def _is_plain(text: str) -> bool:
    # A reader would decode text that merely looks like an encoded word.
    return text.isascii() and "=?" not in text and len(text) <= _LONGEST_PLAIN


def _encoded_words(text: str) -> str:
    """Encodes a header's text as RFC 2047 specifies."""
    return "\n ".join([f"=?utf-8?b?{b64encode(word).decode()}?=" for word in _WORD.findall(text.encode())])


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _text_part(kind: bytes, text: str) -> bytes:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    head = b"Content-Type: text/%b; charset=utf-8\nContent-Transfer-Encoding: quoted-printable\n\n" % kind
    return head + b2a_qp(text.encode())


def _attachment_head(attachment: Attachment) -> bytes:
    head = (
        f"Content-Type: {attachment.content_type}\n"
        f"Content-Disposition: attachment;\n {_filename(attachment.filename)}\n"
        "Content-Transfer-Encoding: base64\n\n"
    )
    return head.encode()


def _filename(name: str) -> str:
    if _is_plain(name):
        return f"filename={_quoted(name)}"
    # RFC 2231, in sections only where one line cannot hold it: some clients read no sections.
    if len(whole := quote(name, safe="")) <= _LONGEST_PLAIN:
        return f"filename*=utf-8''{whole}"
    sections = [quote(word, safe="") for word in _WORD.findall(name.encode())]
    sections[0] = f"utf-8''{sections[0]}"
    return ";\n ".join(f"filename*{number}*={section}" for number, section in enumerate(sections))
