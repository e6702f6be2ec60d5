"""Callers sometimes build a key from a login code, so a sensitive notification's keys are stored hashed."""

HASHED = "\x01"
"""Starts a hashed key. A caller's own key has no control character, so it is never taken for one."""

HIDDEN = "[hidden]"


def is_hashed(stored_key: str) -> bool:
    return stored_key.startswith(HASHED)
