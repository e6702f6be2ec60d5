"""What the text of a cell means. Each reader raises ValueError with the cause."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Literal

import msgspec
from dateutil import parser, tz

DateOrder = Literal["dmy", "mdy"]

NO_VALUE = frozenset({"", "NULL", "\\N", "N/A", "n/a", "#N/A"})

MANGLED_ID = re.compile(r"[0-9]+[.,]0+|[0-9](?:[.,][0-9]+)?E\+[0-9]+")
"""What a spreadsheet makes of an id that it takes for a number."""

TOTALS_LABEL = re.compile(
    r"(?i:(?:grand )?totals?(?:[: ]+[0-9].*|:)?|sum|\(?[0-9]+ (?:rows?|records?|users?)\)?)"
)

# What a spreadsheet would run, and what reading would otherwise trim, unwrap or refuse.
_NEEDS_APOSTROPHE = re.compile(rf"[=+\-@＝＋－＠'#\s]|(?:{MANGLED_ID.pattern}|{TOTALS_LABEL.pattern})\Z")
_TEXT_FORMULA = re.compile(r'="([^"]*)"')
_PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}|-?(?:0|[1-9][0-9]{0,8})\.[0-9]{0,5}[1-9]")
_GROUPED_NUMBER = re.compile(
    r"([+-]?[0-9]{1,3}(?:([ ,.'’\u00a0\u202f])[0-9]{3})(?:\2[0-9]{3})*)(?:(?!\2)[.,]([0-9]+))?"
)
_UNGROUPED_NUMBER = re.compile(r"([+-]?[0-9]{1,18})(?:[.,]([0-9]+))?")
_ONE_MARK_OR_THE_OTHER = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_SPREADSHEET_GROUPS = re.compile(r"-?[1-9][0-9]{0,2}(?:[\u00a0\u202f][0-9]{3}){1,2}")
_YEAR_FIRST = re.compile(r"[0-9]{4}")
_DOTTED_DATE = re.compile(r"[0-9]{1,2}\.[0-9]{1,2}\.")

_BOOLEANS = {"true": True, "false": False}
_YES = "yes y true t 1 1.0 on x ✓ ✔ ja wahr oui vrai sí si verdadero subscribed opted_in"
_NO = "no n false f 0 0.0 off nein falsch non faux falso unsubscribed opted_out"
_ANSWERS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)


def guarded(text: str) -> str:
    """Behind an apostrophe, a spreadsheet leaves text inert, and `unguarded` gives it back exactly."""
    return f"'{text}" if _needs_apostrophe(text) else text


def unguarded(cell: str) -> str | None:
    """None for an empty cell."""
    text = cell.strip()
    if text in NO_VALUE:
        return None
    if text[0] == "'" and _needs_apostrophe(exact := cell.lstrip()[1:]):
        return exact
    if text[0] == "=" and (formula := _TEXT_FORMULA.fullmatch(text)):
        return formula[1] or None
    return text


def _needs_apostrophe(text: str) -> bool:
    return text in NO_VALUE or text[-1].isspace() or bool(_NEEDS_APOSTROPHE.match(text))


def natural(text: str, decimal_point: bool = True) -> Any:
    """A boolean, or a number if it prints as it was written. So a postcode keeps its leading zero."""
    if not text[-1:].isdigit():
        return _BOOLEANS.get(text.lower(), text)
    _refuse_doubtful_mark(text, decimal_point)
    if _SPREADSHEET_GROUPS.fullmatch(text):
        return number(text, decimal_point)
    if _PLAIN_NUMBER.fullmatch(text) and not text.removeprefix("-").startswith("0.0000"):
        return float(text) if "." in text else int(text)
    return text


def yes_or_no(text: str) -> bool:
    answer = _ANSWERS.get(re.sub(r"[ -](?=\w{2})", "_", text.lower()))
    if answer is None:
        raise ValueError(f"{text!r:.40} is neither yes nor no.")
    return answer


def _refuse_doubtful_mark(text: str, decimal_point: bool) -> None:
    if _ONE_MARK_OR_THE_OTHER.fullmatch(text) and not (decimal_point and "." in text):
        raise ValueError(
            f"in {text!r} the mark may part thousands or decimals. Save the numbers with no thousands mark "
            "and other than three decimals, or end the column's name with :text."
        )


def number(text: str, decimal_point: bool) -> int | float:
    """`decimal_point` says that a lone point surely parts decimals."""
    _refuse_doubtful_mark(text, decimal_point)
    if ungrouped := _UNGROUPED_NUMBER.fullmatch(text):
        whole, fraction = ungrouped.groups()
    elif len(text) < 40 and (grouped := _GROUPED_NUMBER.fullmatch(text)):
        whole, fraction = grouped[1].replace(grouped[2], ""), grouped[3]
    else:
        raise ValueError(f"{text!r:.40} is not a number.")
    return float(f"{whole}.{fraction}") if fraction else int(whole)


def json_value(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"not valid JSON: {error}") from None


def listed(text: str) -> Any:
    """A JSON array, or items parted by commas, semicolons, bars or line breaks."""
    if text.startswith("["):
        return json_value(text)
    items = text.replace(";", ",").replace("|", ",").replace("\n", ",").split(",")
    return [item for each in items if (item := each.strip())]


@lru_cache(maxsize=4096)
def moment(text: str, order: DateOrder | None) -> datetime:
    """Without an offset it is UTC."""
    try:
        readings = {datetime.fromisoformat(text)}
    except ValueError:
        readings = _readings(text, order)
    if len(readings) > 1:
        raise ValueError(f"in {text!r} the day or the month may come first. Pass --dates dmy or --dates mdy.")
    found = readings.pop()
    return found if found.tzinfo else found.replace(tzinfo=UTC)


def _readings(text: str, order: DateOrder | None) -> set[datetime]:
    if _YEAR_FIRST.match(text):
        order = "mdy"
    elif order is None and _DOTTED_DATE.match(text):
        order = "dmy"
    try:
        # Parts that are missing come from the default, so two defaults show whether any is.
        readings = [
            {
                parser.parse(text[:100], default=default, dayfirst=each == "dmy", tzinfos=_known_zone)
                for each in ([order] if order else ["dmy", "mdy"])
            }
            for default in (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
        ]
        if readings[0] == readings[1]:
            return readings[0]
    except (ValueError, ArithmeticError):
        pass
    raise ValueError(f"{text!r:.40} is not a date. Write it like 2027-01-31 or 2027-01-31T09:30:00+01:00.")


def _known_zone(name: str | None, offset: int | None) -> Any:
    if name and offset is None:
        raise ValueError("An abbreviation such as CST names several zones.")
    return tz.tzoffset(None, offset or 0)
