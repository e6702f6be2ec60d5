"""Reads what a mail server says is wrong, in a reply or in a bounce.

Enhanced codes (RFC 3463) alone mislead: Gmail gives 5.2.1 for a closed mailbox and for a busy one, and
Microsoft 365 gives 5.2.2 when the sender's own mailbox is full. So the words count too.
"""

import re
from enum import Enum, auto
from typing import NamedTuple


class Reason(Enum):
    ACCOUNT = auto()
    """Our quota is spent, or our account may not send."""
    ACCOUNT_RATE = auto()
    SOME_ACCOUNT = auto()
    """An account is suspended or has reached a daily limit. It may be ours or the recipient's."""
    SOME_RATE = auto()
    SOME_QUOTA = auto()
    SENDER = auto()
    UNVERIFIED = auto()
    """The sender is not verified, or in a sandbox the recipient."""
    OUTSIDE_SANDBOX = auto()
    ACCESS = auto()
    """The server will not relay for this client."""
    GREYLISTED = auto()
    BUSY_MAILBOX = auto()
    FULL_MAILBOX = auto()
    NO_MAILBOX = auto()
    CONTENT = auto()


class _Rule(NamedTuple):
    reason: Reason
    words: re.Pattern[str]
    statuses: tuple[str, ...]


def _rule(reason: Reason, *phrases: str, statuses: tuple[str, ...] = ()) -> _Rule:
    return _Rule(reason, re.compile("|".join(phrases)), statuses)


_LIMIT = r"(?:limit|\brate\b|throttl|too (?:many|much|fast|quickly))"
_THIS_RECIPIENT = r"(?:for|to|per)[ -](?:th(?:is|e|at) (?:same )?|a single )?(?:recipient|mailbox)\b"
_SHUT = r"(?:suspended|disabled|locked|blocked|paused|deactivated|terminated|frozen|restricted|under review)"
# German, French, Spanish, Italian, Portuguese, Dutch, the Nordic languages, Polish, Czech, Turkish, Russian,
# Chinese and Japanese. A dot stands for an accented letter, which servers encode in many ways.
_MAILBOX_ABROAD = (
    r"(?:postfach|mailbox|\bbo..?te\b|buz..?n|casilla|casella|caixa|postvak|postbus|brevl|postkasse"
    r"|postilaatikko|skrzynka|schr..?nka|posta kutusu|ящик|邮箱|信箱|メールボックス)"
)
_FULL_ABROAD = (
    r"(?:\b(?:voll?|.{1,2}berf..?llt|pleine?|satur..?e|llen[oa]|pien[oa]|chei[oa]|lotada|fuld|pe..?na|dolu)\b"
    r"|t..?ynn|przepe|\bpln|переполнен|заполнен|已满|已滿|いっぱい|容量)"
)

# The first that matches wins. A status is an enhanced code without its first digit.
_RULES = (
    _rule(Reason.GREYLISTED, r"gr[ae]y-?list"),
    # Microsoft 365 reports on the sending mailbox in words that elsewhere mean the recipient's.
    _rule(Reason.SENDER, r"sendasdenied|send as denied", statuses=("7.60",)),
    _rule(Reason.CONTENT, r"too (?:big|large)|toobig|exceed\w* your \w* ?size", statuses=("2.3", "3.4")),
    _rule(
        Reason.ACCOUNT,
        r"storedrv\.submission.*(?:quota|outboundspam|licen[sc]e)",
        r"sender throttled|bad outbound sender",
        statuses=("1.90", "7.232", "7.233", "7.705", "7.708"),
    ),
    _rule(
        Reason.BUSY_MAILBOX,
        rf"{_LIMIT}.{{0,100}}(?:{_THIS_RECIPIENT}| to this (?:address|user))",
        rf"{_THIS_RECIPIENT}.{{0,100}}{_LIMIT}",
        rf"(?:receiving|recipient's|recipient (?:has|is)).*{_LIMIT}|receive limit|recipient thread limit",
        r"mailbox (?:is )?(?:busy|temporarily)",
        statuses=("2.121", "2.122"),
    ),
    _rule(
        Reason.ACCOUNT_RATE,
        r"maximum sending rate|peak smtp relay limit|sender thread limit|submission rate",
        r"(?:concurrent|too many) (?:smtp )?connections",
    ),
    _rule(Reason.OUTSIDE_SANDBOX, r"authorized recipients|only send testing emails"),
    _rule(
        Reason.ACCOUNT,
        r"(?:sending|relay|messaging|sender|submission) (?:limit|quota)|exceeded your .{0,20}(?:limit|quota)",
        r"\b(?:maximum|insufficient|no|out of|enough|low|your) (?:\w+ )?credits?\b(?! card)",
        r"\bcredits? (?:\w+ )?(?:exceeded|exhausted|expired|limit|balance)",
        r"probation|unusual sending activity|not allowed to send:",
        rf"(?:your (?:\w+ )?account|sending|outgoing mail|outbound).{{0,40}}{_SHUT}",
    ),
    _rule(Reason.UNVERIFIED, r"(?:address|domain|identity) is not verified"),
    _rule(
        Reason.SENDER,
        r"sender (?:address|domain|identity|signature|verify|rejected)|from address|mail ?from domain",
        r"relaying disallowed as|not authorized to (?:perform|send emails from)",
        statuses=("1.7", "1.8"),
    ),
    _rule(
        Reason.FULL_MAILBOX,
        r"(?:mailbox|inbox|mail ?folder).{0,30}(?:\bfull\b|quota|storage|size limit)",
        rf"{_MAILBOX_ABROAD}.{{0,40}}(?:{_FULL_ABROAD}|\bfull\b)",
        r"(?:user|recipient|tried to reach) (?:is )?over ?quota",
        statuses=("2.2",),
    ),
    _rule(
        Reason.CONTENT,
        r"(?:message|mail) (?:size|length|is too long)|size limit",
        r"virus|malware|attachment|\bcontent\b|message contains|(?:duplicate|illegal|invalid) header",
    ),
    _rule(
        Reason.SOME_ACCOUNT,
        r"(?:daily|hourly|monthly).{0,30}(?:limit|quota)",
        r"(?:limit|quota|max|too many).*(?:per|this|/) ?(?:hour|day|month)",
    ),
    _rule(Reason.SOME_RATE, r"throttl|rate.?limit|\brate\b|too (?:many m|fast|quickly)|frequency|slow down"),
    _rule(
        Reason.SOME_QUOTA,
        r"[cq]uota|kontingent|speicherplatz|limit (?:exceeded|reached)|storage|too many recipients",
    ),
    _rule(
        Reason.NO_MAILBOX,
        r"(?:unknown|invalid|no such|not a valid|disabled|inactive) (?:user|recipient|mailbox)",
        r"(?:user|recipient|mailbox|tried to reach) (?:address )?(?:is |was |has been )?"
        r"(?:unknown|not found|unavailable|disabled|inactive|(?:does ?)?n.t exist)",
        r"unroute?able address|user doesn't have|disabled or discontinued|not our (?:user|customer)",
    ),
    _rule(Reason.SOME_ACCOUNT, rf"account (?:\w+ ){{0,3}}{_SHUT}|{_SHUT} account"),
    _rule(Reason.ACCESS, r"relay(?! recipient)|authenticat|client host|\bhelo\b"),
)

# Addresses and links may spell anything. Postfix puts its prefix before any policy's verdict, also on us.
_NOISE = re.compile(r"(?<!\S)\S*(?:@|://)\S*|\b[45][0-9]{2}[ -][45]\.[0-9.]+|recipient address rejected:")
_STATUS = re.compile(r"(?<![\w.])([45])\.([0-9]\.[0-9]{1,3})(?!\.?\w)")
_DOUBT = re.compile(
    r"temporar|currently|try (?:again )?later|message expired|timed out|policy|preferences"
    r"|spam|filtered|blocked|(?:black|block|deny) ?list|dnsbl|\b(?:spf|dkim|dmarc|ip)\b"
    rf"|{_FULL_ABROAD}"
)
_US = re.compile(
    r"(?<!as a )sender|absender|exp..?diteur|remitente|mittente|remetente|afzender|originator|return.path"
    r"|\b(?:your|sending) (?:mailbox|account|user)|\blog ?in\b|authenticat|credential|password"
)
_SURELY_THE_RECIPIENT = re.compile(
    r"recipient\b|tried to reach|trying to contact|\bto this (?:address|user|mailbox)|empf..?nger|destinata"
)
_RECIPIENT = re.compile(r"recipient\b|mailbox|inbox|tried to reach")
_THIS_EMAIL = re.compile(
    r"\b(?:to|for) (?:this|that|the) (?:recipient|domain|address|destination)|\buser account"
    r"|\bcontent\b|attachment|(?:outbound|outgoing) message|\bsaid:"
)
_TEMPORARY_CODE = re.compile(r"(?:^|[:;] ?)4[25][0-9][ -]")
_NO_SUCH_MAILBOX = ("1.1", "1.2", "1.3", "1.6", "1.10")
MAILBOX_DISABLED = "2.1"
_ABOUT_THE_CONTENT = "6."
# A policy, the content, the receiving system, or the network on the way to it.
_NOT_THE_ADDRESS = re.compile(r"[67]\.\d+|3\.[1-5]|4\.[2567]")


class Wording(NamedTuple):
    """What the text of a reply or a bounce says."""

    status: str
    """The first enhanced code without its first digit, such as `1.1`, or empty."""
    reason: Reason | None
    doubtful: bool
    """It hints that the refusal is for now, or for us only."""
    mentions_recipient: bool
    """It speaks of the recipient, or of a mailbox that may be theirs."""
    says_recipient: bool
    """It calls them the recipient, which no server says of our own account."""
    mentions_us: bool
    """It speaks of the sender or the login."""
    singles_out: bool
    """It speaks of this email's content or destination, or quotes the recipient's own server."""

    @property
    def proves_dead(self) -> bool:
        if self.doubtful or self.reason not in (None, Reason.NO_MAILBOX):
            return False
        return self.status in _NO_SUCH_MAILBOX or (self.status == MAILBOX_DISABLED and bool(self.reason))


def read_wording(text: str) -> Wording:
    text = text[:1000].lower()
    status = found[2] if (found := _STATUS.search(text)) else ""
    words = " ".join(_NOISE.sub("", text).split())
    reason = next(
        (rule.reason for rule in _RULES if status in rule.statuses or rule.words.search(words)), None
    )
    singles_out = status.startswith(_ABOUT_THE_CONTENT) or bool(_THIS_EMAIL.search(words))
    mentions_us = bool(_US.search(words))
    return Wording(
        status,
        reason,
        doubtful=mentions_us or bool(_DOUBT.search(words)),
        mentions_recipient=bool(_RECIPIENT.search(words)),
        says_recipient=bool(_SURELY_THE_RECIPIENT.search(words)),
        mentions_us=mentions_us,
        singles_out=singles_out,
    )


def clears_the_address(diagnostic: str) -> bool:
    """Tells whether a vendor's "hard bounce" blames something other than the address, or is temporary."""
    wording = read_wording(diagnostic)
    if wording.doubtful or wording.reason not in (None, Reason.NO_MAILBOX):
        return True
    if (wording.status == MAILBOX_DISABLED and not wording.reason) or _TEMPORARY_CODE.search(diagnostic):
        return True
    found = _STATUS.search(diagnostic)
    return found is not None and (found[1] == "4" or bool(_NOT_THE_ADDRESS.fullmatch(found[2])))
