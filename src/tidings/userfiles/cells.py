"""Reads the text of a cell as a value. Each reader raises ValueError with the cause."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Literal

import msgspec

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
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_ORNAMENTS = "$€£¥₹%()- \u00a0\u202f"
"""What a spreadsheet's formats for money, percentages and accounts put around a number."""
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－", "0123456789.,-")
_LIKE_A_NUMBER = re.compile(rf"[\d.,'’Ee+\u2212．，－{re.escape(_ORNAMENTS)}]{{1,80}}")
_NUMBER = re.compile(
    r"(?P<sign>[+\u2212-]?)"
    r"(?P<whole>[0-9]{1,18}|[0-9]{1,3}(?P<mark>[ ,.'’\u00a0\u202f])[0-9]{3}(?:(?P=mark)[0-9]{3}){0,4}?)"
    r"(?:(?!(?P=mark))[.,](?P<fraction>[0-9]{1,40}))?"
    r"(?:[Ee](?P<exponent>[+-][0-9]{1,2}))?"
)
# Codes with a leading zero, phone numbers, ids that a float would round, and IP addresses.
_NO_QUANTITY = re.compile(r"-?0[0-9]|\+[0-9 ]+\Z|-?[0-9]{16}|[0-9]+(?:\.[0-9]+){3}\Z")
_NUMBER_OR_TEXT = re.compile(r"[0-9]+(?:(?: [0-9]{3})+|(?:\.[0-9]{3}){2})")
_PAIR = re.compile(r"-?[0-9]+,(?![0-9]{3}\Z)[0-9]+")
_ONE_MARK_OR_THE_OTHER = re.compile(r"[+\u2212-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_ROUNDED_FROM = 11
"""From this power of ten, a spreadsheet shortens a number without being asked."""
_YEAR_FIRST = re.compile(r"[0-9]{4}")
_DOTTED_DATE = re.compile(r"[0-9]{1,2}\.[0-9]{1,2}\.")

_BOOLEANS = {"true": True, "false": False}
_YES = "yes y true t 1 1.0 on x ✓ ✔ ja wahr oui vrai sí si verdadero subscribed opted_in"
_NO = "no n false f 0 0.0 off nein falsch non faux falso unsubscribed opted_out"
_ANSWERS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)


def guarded(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run or change.

    `unguarded` undoes it exactly.
    """
    return f"'{text}" if _needs_apostrophe(text) else text


def unguarded(cell: str) -> str | None:
    """Returns a cell's text without the quoting meant for spreadsheets, or None for an empty cell."""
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
    """Reads a cell as a boolean, a number in any format, or else text.

    A postcode with a leading zero and a long id stay text.
    """
    if _PLAIN_INTEGER.fullmatch(text):
        return int(text)
    if not _LIKE_A_NUMBER.fullmatch(text):
        return _BOOLEANS.get(text.lower(), text)
    digits = text.translate(_FULL_WIDTH)
    if _NO_QUANTITY.match(digits):
        return text
    if not _NUMBER.fullmatch(digits):
        if _NUMBER.fullmatch(digits.strip(_ORNAMENTS)):
            raise ValueError(
                f"{text!r} is a number with signs around it. "
                "Save it plain, or end the column's name with :text."
            )
        return text
    if _NUMBER_OR_TEXT.fullmatch(digits) or (decimal_point and _PAIR.fullmatch(digits)):
        raise ValueError(f"{text!r} may be a number or text. End the column's name with :number or :text.")
    value = number(digits, decimal_point)
    return int(value) if value == int(value) else value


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
    """Reads a number in any format. `decimal_point` says that a lone point surely marks decimals."""
    text = text.translate(_FULL_WIDTH)
    _refuse_doubtful_mark(text, decimal_point)
    if not (parts := _NUMBER.fullmatch(text)):
        raise ValueError(f"{text!r:.40} is not a number.")
    sign = "-" if parts["sign"] in ("-", "\u2212") else ""
    whole, fraction = parts["whole"].replace(parts["mark"] or ",", ""), parts["fraction"] or ""
    exponent = int(parts["exponent"] or 0)
    if exponent >= _ROUNDED_FROM and exponent > len(fraction):
        raise ValueError(
            f"a spreadsheet has rounded this to {text}. Format the column as text and export again."
        )
    return float(f"{sign}{whole}.{fraction}e{exponent}") if fraction or exponent else int(sign + whole)


def json_value(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"not valid JSON: {error}") from None


def listed(text: str) -> Any:
    """Reads a JSON array, or items separated by commas, semicolons, bars or line breaks."""
    if text.startswith("["):
        return json_value(text)
    items = text.replace(";", ",").replace("|", ",").replace("\n", ",").split(",")
    return [item for each in items if (item := each.strip())]


@lru_cache(maxsize=4096)
def moment(text: str, order: DateOrder | None) -> datetime:
    """Reads a date or a time. Without an offset it is UTC."""
    try:
        readings = {datetime.fromisoformat(text)}
    except ValueError:
        readings = _readings(text, order)
    if len(readings) > 1:
        raise ValueError(f"in {text!r} the day or the month may come first. Pass --dates dmy or --dates mdy.")
    found = readings.pop()
    return found if found.tzinfo else found.replace(tzinfo=UTC)


def _readings(text: str, order: DateOrder | None) -> set[datetime]:
    from dateutil import parser  # Slow to import, and every service imports this module.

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


def _known_zone(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise ValueError("An abbreviation such as CST names several zones.")
    return offset or 0
