"""Finds whose address a mail server's reply or bounce names. "User unknown" may be said of our sender."""

import re

_LONGEST_READ = 1000
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@\w[\w.-]*")
# A reply may quote the recipient and still give its verdict on another address.
_VERDICT = re.compile(
    rf"verification failed for <?({_ADDRESS.pattern})"
    rf"|(?<!from )(?<!from <)(?<!from=<)({_ADDRESS.pattern})>?[:. ]+"
    r"(?:user unknown|unknown user|no such user|not found|does not exist)"
)
_LOGIN = re.compile(r"""(?:[<"'(]|\b(?:user|username|login|account|mailbox) )(?=([\w.+-]++)(?!@))""")


def is_about(text: str, address: str) -> bool:
    """Tells whether the text names the address, and gives no verdict on another."""
    verdicts = _VERDICT.finditer(text[:_LONGEST_READ].lower())
    return names(text, address) and all(names(found[1] or found[2], address) for found in verdicts)


def is_about_another(text: str, address: str) -> bool:
    return bool(_addresses(text)) and not is_about(text, address)


def names(text: str, name: str) -> bool:
    """Tells whether the text names this address or login.

    A login may be any word, so it must be quoted or called a user.
    """
    if "@" in name:
        return bool(_addresses(name) & _addresses(text))
    return name.lower() in (each.rstrip(".") for each in _LOGIN.findall(text[:_LONGEST_READ].lower()))


def _addresses(text: str) -> set[str]:
    return {each.strip(".") for each in _ADDRESS.findall(text[:_LONGEST_READ].lower())}
