"""Makes a value safe to print into a chat message: it pings nobody and is not read as markup.

A function sees one value and not where it is printed, which may be inside a link. So a value that is a whole
URL, or a token that may be part of one, keeps working as such.
"""

import html
import re
from collections.abc import Callable
from functools import wraps

_BREAK = "\u200b"  # Zero-width space.

_URL = re.compile(r"https?://\S+")
_TOKEN = re.compile(r"[A-Za-z0-9_-]{16,}")
_MARKUP_IN_URL = re.compile(r"""[<>|*`()\[\]{}\\"']|@(?=everyone|here|channel)""")

# An @ inside a word is an email address, which only Discord's two broadcasts ignore.
_MENTION = re.compile(r"(?<![A-Za-z0-9])@|@(?=everyone|here|\Z)")

# An underscore between two letters or digits starts no emphasis, and is common in names and addresses.
_UNDERSCORE = r"(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])"

_MARKDOWN_INLINE = re.compile(rf"[\\*~`|\[\]<>]|{_UNDERSCORE}|&(?=#?\w{{1,32}};)|(?<=\{{)\{{")
# Ends just before the character that would make a line a heading, a list item or a rule.
_MARKDOWN_BLOCK = re.compile(r"(?<![^\r\n])[ \t]*+(?:(?=[-+=#]++(?:\s|\Z))|[0-9]{1,9}(?=[.)](?:\s|\Z)))")

_SLACK_STYLE = re.compile(rf"[*~`]|{_UNDERSCORE}")
_SLACK_LOOKALIKES = {"*": "\u2217", "~": "\u223c", "`": "\u02cb", "_": "\u02cd"}
# Inside the author's <...>, a leading ! or # makes a broadcast or a channel link. An escaped > still starts
# a quote, and ]( makes a link in a markdown block.
_SLACK_CONTROL = re.compile(r"\A(?=![a-z]|#[A-Z])|(?<![^\n])(?=>)|(?<=\])(?=\()")

_TELEGRAM_USER_LINK = re.compile(r"\btg(?=:)", re.IGNORECASE)


def _sparing_links(escape: Callable[[str], str]) -> Callable[[str], str]:
    @wraps(escape)
    def escape_unless_link(value: str) -> str:
        if _URL.fullmatch(value):
            return _MARKUP_IN_URL.sub(lambda found: f"%{ord(found[0]):02X}", value)
        return value if _TOKEN.fullmatch(value) else escape(value)

    return escape_unless_link


def _without_mentions(value: str) -> str:
    return _MENTION.sub(f"@{_BREAK}", value)


@_sparing_links
def escape_slack(value: str) -> str:
    """Escapes a value for Slack.

    Slack has entities for `&<>`, but no way to escape its style marks, so look-alikes replace those.
    """
    value = _SLACK_STYLE.sub(lambda found: _SLACK_LOOKALIKES[found[0]], value)
    return html.escape(_SLACK_CONTROL.sub(_BREAK, _without_mentions(value)), quote=False)


@_sparing_links
def escape_markdown(value: str) -> str:
    """Escapes a value for Discord, and for the Adaptive Cards of Teams."""
    value = _MARKDOWN_INLINE.sub(r"\\\g<0>", _without_mentions(value))
    return _MARKDOWN_BLOCK.sub(r"\g<0>\\", value)


def escape_telegram(value: str) -> str:
    """Escapes a value for Telegram's HTML parse mode.

    Telegram finds `@name` in plain text, and a `tg://user` link is a mention too.
    """
    if not _URL.fullmatch(value):
        value = _TELEGRAM_USER_LINK.sub(rf"\g<0>{_BREAK}", _without_mentions(value))
    return html.escape(value)
