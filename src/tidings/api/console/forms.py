"""Parses the console's forms and queries, and checks that a form came from its own page."""

import hmac
from typing import Any
from urllib.parse import parse_qsl

from starlette.requests import Request

from tidings.api.public.bodies import bounded_body
from tidings.model.codec import from_json
from tidings.model.errors import InvalidError, TidingsError

_MOST_FIELDS = 5000


class Fields(dict[str, str]):
    """The fields of a form or a query. One that was not sent reads as empty."""

    @classmethod
    def parse(cls, encoded: bytes) -> "Fields":
        try:
            pairs = parse_qsl(encoded.decode(), True, errors="strict", max_num_fields=_MOST_FIELDS)
        except ValueError:
            raise InvalidError(None, f"Send at most {_MOST_FIELDS:,} fields, in UTF-8.") from None
        return cls({name: value.replace("\r\n", "\n") for name, value in pairs})

    def __missing__(self, name: str) -> str:
        return ""

    def given(self, *names: str) -> dict[str, Any]:
        """Returns those of the named fields that are not blank, stripped."""
        return {name: self[name].strip() for name in names if self[name].strip()}

    def ticked(self, group: str) -> list[str]:
        """Returns the values of the ticked checkboxes, which are named `group:value`."""
        return [name.partition(":")[2] for name in self if name.startswith(f"{group}:")]

    def listed(self, name: str) -> list[str]:
        return [each.strip() for each in self[name].split(",") if each.strip()]

    def object(self, name: str) -> dict[str, Any]:
        return from_json(self[name].strip() or "{}", dict[str, Any], at=name)


async def posted(request: Request, nonce: str | None, limit: int) -> Fields:
    """Returns a posted form's fields. Refuses one that did not come from a page which was given `nonce`."""
    fields = Fields.parse(await bounded_body(request.receive, request.headers.get("content-length"), limit))
    # A sibling subdomain can plant cookies, so the origin that the browser reports is checked too.
    is_own = request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
    if not (is_own and nonce and hmac.compare_digest(fields.pop("csrf", "").encode(), nonce.encode())):
        detail = "This form is out of date or came from another site. Reload its page and try again."
        raise TidingsError("forbidden", detail, status=403)
    return fields
