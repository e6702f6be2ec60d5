"""Reads a `webhook` gateway's refusal. A gateway often passes on its own vendor's status and words."""

import re

from tidings.model.message import Failure, FailureScope, Fault, Message
from tidings.providers.http import Reply

_LONGEST_READ = 2000
_BAD_REQUEST = (400, 422)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ACCOUNT = re.compile(
    r"\b(account|credits?|balance|funds|quota|billing|payment|subscription|api key|credentials?|suspended)\b"
)
_SPENT = re.compile(
    r"\b(insufficient|not enough|out of|no|low) (account )?(credits?|balance|funds)\b"
    r"|\b(credits?|balance|funds) (is |are )?(too low|exhausted|depleted|insufficient)\b"
    r"|\baccount (is |was |has been )?(suspended|disabled|deactivated|closed)\b"
    r"|\b(daily|monthly) (\w+ )?(quota|limit)\b"
)
_RECIPIENT = re.compile(
    r"\b(recipient|user|number|phone|msisdn|address|destination|country|device|mailbox|subscriber)s?\b"
)


def gateway_failure(reply: Reply, message: Message) -> Failure:
    if reply.status == 404:
        return reply.failure(Fault.SETUP)
    if reply.status not in (*_BAD_REQUEST, 403, 429):
        return reply.failure()
    words = _own_words(reply, message)
    account_is_spent = _SPENT.search(words)
    names_the_recipient = _RECIPIENT.search(words) or message.to.removeprefix("+") in reply.text
    if account_is_spent and not names_the_recipient:
        return reply.failure(Fault.SETUP, scope=FailureScope.ACCOUNT)
    if reply.status in _BAD_REQUEST and not account_is_spent and not _ACCOUNT.search(words):
        return reply.failure(scope=FailureScope.MESSAGE)
    return reply.failure()


def _own_words(reply: Reply, message: Message) -> str:
    """Lower-case words, also from codes such as OUT_OF_CREDIT. A quoted "Your balance is low" is left out."""
    words = f" {_words(reply.text)} "
    for value in message.content.values():
        if isinstance(value, str):
            words = words.replace(f" {_words(value)} ", " ")
    return words


def _words(text: str) -> str:
    return " ".join(_WORD.findall(text[:_LONGEST_READ])).lower()
