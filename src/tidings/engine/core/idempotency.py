"""Reads idempotency keys, and builds the error for a key that was used for another request."""

from typing import Any

from tidings.model.errors import InvalidError, TidingsError
from tidings.model.limits import check_id


def key_of(in_body: str | None, in_header: str | None) -> str:
    """Returns the key from the body or the header. One is required, and if both are given they must agree."""
    if in_body is not None and in_header is not None and in_body != in_header:
        raise InvalidError("idempotency_key", "differs from the Idempotency-Key header. Give only one.")
    key = in_header if in_body is None else in_body
    if key is None:
        detail = 'this field is required. Name the event, as in "order-123-shipped".'
        raise InvalidError("idempotency_key", detail)
    return check_id(key, "idempotency_key")


def conflict(**first: Any) -> TidingsError:
    """Returns the error for a reused key. `first` holds the fields that identify the first request."""
    detail = (
        "idempotency_key: was used for a different request. Use a new key, or repeat that request exactly."
    )
    return TidingsError("idempotency_conflict", detail, field="idempotency_key", **first)
