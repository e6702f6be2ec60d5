"""An error as the HTTP API sends it."""

from msgspec import Struct


class Problem(Struct, omit_defaults=True):
    """RFC 9457. Some codes add members of their own."""

    title: str
    status: int
    code: str
    detail: str
    field: str | None = None
