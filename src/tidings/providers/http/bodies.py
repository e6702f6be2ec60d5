"""Request bodies, and the header lines that go with them."""

import secrets
from base64 import b64encode
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from urllib.parse import urlencode

JSON = "content-type: application/json"
FORM = "content-type: application/x-www-form-urlencoded"

Fields = Mapping[str, str] | list[tuple[str, str]]

# As browsers do, so that a name cannot end its quotes or its line.
_QUOTED = str.maketrans({'"': "%22", "\\": "%5C", "\r": "%0D", "\n": "%0A"})


class FilePart(NamedTuple):
    name: str
    filename: str
    content: bytes
    content_type: str


def basic_auth(username: str, password: str) -> str:
    return f"authorization: Basic {b64encode(f'{username}:{password}'.encode()).decode()}"


def form(fields: Fields) -> bytes:
    return urlencode(fields).encode()


def multipart(fields: Fields, files: Iterable[FilePart] = ()) -> tuple[bytes, str]:
    """Returns a multipart body and its content-type line."""
    boundary = secrets.token_hex(16)

    def part(name: str, more: str, content: bytes) -> tuple[bytes, ...]:
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{name.translate(_QUOTED)}"{more}'
        return head.encode(), b"\r\n\r\n", content, b"\r\n"  # Joined once: a file may be large.

    pairs = fields.items() if isinstance(fields, Mapping) else fields
    parts = [piece for name, value in pairs for piece in part(name, "", value.encode())]
    for file in files:
        kind = " ".join(file.content_type.split())
        more = f'; filename="{file.filename.translate(_QUOTED)}"\r\nContent-Type: {kind}'
        parts.extend(part(file.name, more, file.content))
    parts.append(f"--{boundary}--\r\n".encode())
    return b"".join(parts), f"content-type: multipart/form-data; boundary={boundary}"
