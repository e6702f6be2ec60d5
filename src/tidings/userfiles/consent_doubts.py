"""Tells a clear opt-out from a doubtful one, and words the advice for the doubtful ones."""

from collections.abc import Collection
from typing import Any

from tidings.userfiles.consent_names import Name, Role
from tidings.userfiles.consent_values import OPT_OUTS, looks_like_a_date
from tidings.userfiles.consent_words import ERASED, GONE, Value, Word, folded


def is_opt_out(name: Name, meaning: Value) -> bool:
    """Tells whether the value alone is an opt-out. No import lifts an opt-out, so none is guessed."""
    if name.role is Role.STATUS:
        return meaning in OPT_OUTS
    return meaning is Value.UNSUBSCRIBED or (meaning is Value.UNMAILABLE and name.role is Role.DESCRIPTION)


def doubt_about(name: Name, value: Any, meaning: Value) -> str | None:
    """Returns what to tell the user, if a value that is no clear opt-out may still be meant as one."""
    if name.role is Role.OPT_IN and is_none(value):
        return f"{shown(value)} may mean that they want no messages. If so, write no. If not, empty it."
    if name.role is Role.GONE and (meaning is Value.YES or looks_like_a_date(value) or _is_in(value, GONE)):
        rename, example = "unsubscribed", "plan_suspended"
    elif name.role is Role.PRESENT and (meaning in (Value.NO, Value.INACTIVE) or is_none(value)):
        rename, example = "ok_to_contact", "plan_active"  # Under `marketing`, a yes would be consent.
    elif (meaning in OPT_OUTS and name.role is not Role.OTHER_SUBJECT) or (
        name.role is Role.DESCRIPTION and _is_in(value, ERASED)
    ):
        rename, example = "marketing_status", "order_status"
    else:
        return None
    return (
        f"{shown(value)} may mean that they must get no marketing. If so, name it {rename}. "
        f"If not, say what it is about, as in {example}, or list it in plain_attributes."
    )


def is_unclear_name(name: Name, value: Any, meaning: Value) -> bool:
    return name.role is Role.UNCLEAR and meaning is not Value.EMPTY and fits(name, value, meaning)


def is_unclear_status(name: Name, value: Any, meaning: Value) -> bool:
    return name.role is Role.STATUS and (meaning is Value.INACTIVE or value is False or value in ("no", "No"))


def unclear_name(name: Name, value: Any) -> str:
    advice = "Name it unsubscribed if yes means that they have left"
    if not name.cause:
        advice += ", or marketing if no means that"
    if name.is_loose and not name.cause:
        advice += ". If it has nothing to do with messages, give it a name that shows this"
    return f"this seems to be about consent, but it is not clear what {shown(value)} means here. {advice}."


def unclear_status(value: Any) -> str:
    return (
        f"{shown(value)} may mean that they must get no marketing. If so, name it marketing_status. "
        "If it is the status of something else, say of what, as in order_status or plan_status."
    )


def fits(name: Name, value: Any, meaning: Value) -> bool:
    """Tells whether to read the value as an answer. Under a loose name, it must look like one."""
    if not name.is_loose:
        return True
    if meaning in (Value.YES, Value.NO, Value.SUBSCRIBED, Value.INACTIVE, *OPT_OUTS):
        return True
    if is_none(value):
        return name.role is Role.OPT_IN and name.channels in (("email",), (None,))
    return (name.is_date or name.cause is Word.LEFT) and looks_like_a_date(value) and "://" not in str(value)


def is_none(value: Any) -> bool:
    return isinstance(value, str) and value.lower() == "none"


def _is_in(value: Any, words: Collection[str]) -> bool:
    return isinstance(value, str) and folded(value) in words


def shown(value: Any) -> str:
    return f"{value!r:.60}"
