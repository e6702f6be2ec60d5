"""A row's answer is the stage at which the server refuses, and its reply."""

from support.emails import an_email, from_a_template
from support.smtp_server import HANG_UP, SmtpServer
from support.vendor import Row

from tidings.model.message import FailureScope as Scope
from tidings.model.message import Fault, Sent
from tidings.providers.base import ProviderContext
from tidings.providers.registry import make_provider


async def outcome_of(row, folder):
    async with SmtpServer() as server:
        server.on(*row.answer, times=1)
        smtp = make_provider("mail", server.settings(), ProviderContext())
        try:
            outcome = await smtp.send(row.message(server) if row.message else an_email())
            assert isinstance(await smtp.send(an_email()), Sent), "The refusal spoilt the next email."
        finally:
            await smtp.close()
    return outcome


def rows(fault, scope, table, message=None):
    """Each line of `table` is a stage and a reply, in which `|` starts a new line."""
    answers = [line.strip().split(" ", 1) for line in table.strip().splitlines()]
    return [
        Row(
            (stage, reply.replace("|", "\r\n")),
            fault,
            scope,
            message=message,
            quoted="" if reply == HANG_UP else reply.split()[-1],
        )
        for stage, reply in answers
    ]


SPENT_OR_SUSPENDED = """
    END 554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException
    END 554 5.2.0 STOREDRV.Submission.Exception:OutboundSpamException; Failed to process message
    END 554 5.2.2 mailbox full; STOREDRV.Submission.Exception:QuotaExceededException
    MAIL 550 5.2.251 Sender throttled due to continuous mailbox full errors.
    RCPT 550 5.1.8 Access denied, bad outbound sender
    RCPT 550 5.1.90 You've reached your daily limit for message recipients
    END 554 5.7.1 Account suspended
    END 554 Sending paused for this account.
    END 550 Your SMTP account is not yet activated and sending is disabled
    RCPT 550 Outgoing mail from "example.com" has been suspended.
    MAIL 550 5.4.5 Daily user sending limit exceeded
    RCPT 550 5.4.5 Daily user sending limit exceeded
    DATA 550 5.4.5 Daily user sending limit exceeded
    END 550 5.4.5 Daily SMTP relay limit exceeded for user.
    END 454 Throttling failure: Daily message quota exceeded
    END 550 5.4.6 Unusual sending activity detected. Please try after sometime.
    END 554 Your account is on probation and domains are limited to 100 messages / hour.
    END 421 Domain mg.example.com is not allowed to send: Please activate your Mailgun account.
    END 550 You have reached your monthly email quota.
    RCPT 554 5.7.1 <ada@example.com>: Recipient address rejected: You have exceeded your Outmail quota.
    EHLO 451 Authentication failed: Maximum credits exceeded
    MAIL 552 5.2.2 Mailbox full
    MAIL 530 5.7.57 Client not authenticated to send mail
    RCPT 530 5.7.0 Authentication required
    END 554 Insufficient credit
    END 550 Your account has no credits left
    END 550 Your message was not sent: you have exceeded your daily sending limit
"""
SENDER_REFUSED = """
    MAIL 550 5.1.1 Unknown
    MAIL 553 5.7.1 Not your address
    RCPT 553 5.1.8 Domain not found
    END 554 Message rejected: Email address is not verified
    END 554 Message rejected: Email address is not verified. These failed the check: example.com
    END 554 5.2.252 SendAsDenied; shop@example.com not allowed to send as hello@example.com
    END 550 The from address does not match a verified Sender Identity.
    END 553 Relaying disallowed as hello@example.com
"""
SENDER_REFUSED_PERHAPS_BY_ONE = """
    RCPT 550 5.1.1 Sender address rejected: User unknown
    RCPT 550 Sender verify failed
    END 550 5.7.1 Sender address is on the recipient's blacklist
"""
NAMES_THE_SENDER = """
    RCPT 550 5.1.1 <{0}>: User unknown in virtual mailbox table
    RCPT 550 Verification failed for <{0}> No Such User Here
    RCPT 550 5.1.1 <ada@example.com>: host mx.example.com said: 550 <{0}>: User unknown
    RCPT 552 5.2.2 <{0}>: Mailbox full
    RCPT 550 5.2.1 {0} is disabled.
    END 550 User {0} not found
"""
PERHAPS_OUR_ACCOUNT = """
    RCPT 554 5.7.1 Relay access denied
    RCPT 554 5.7.1 <client.test>: Client host rejected: Access denied
    RCPT 554 5.7.1 Account suspended
    RCPT 550 Domain example.com has exceeded the max emails per hour (100/100) allowed.
    RCPT 550 5.1.1 <ada@example.com> - 203.0.113.2 has sent to too many recipients this hour. IB607
    END 550 5.5.0 The recipient account is blocked. LPN007_426
    END 550 Mailbox has reached its daily limit
    END 550 5.7.1 Outbound message blocked due to spam content
    END 550 5.7.1 Sending of this attachment type is blocked
    RCPT 550 5.7.1 Sending to this recipient is blocked by policy
    RCPT 550 5.7.1 Outgoing mail to this domain is restricted
    RCPT 530 5.7.1 Delivery not authorized, message refused
    END 550 5.7.1 The user account is disabled
    END 550 5.6.0 Invalid From address in header
"""
ACCOUNT_THROTTLED = """
    END 454 Throttling failure: Maximum sending rate exceeded
    END 432 4.3.2 Concurrent connections limit exceeded.
    RCPT 450 4.2.1 Peak SMTP relay limit exceeded for customer.
    CONNECT 421 4.7.0 Error: too many connections from 203.0.113.2
    MAIL 450 4.7.1 Rate limit exceeded
"""
BUSY_MAILBOX = """
    RCPT 550 5.7.1 rate limit exceeded for this recipient
    END 550 5.7.1 rate limit exceeded for this recipient
    RCPT 550-5.2.1 The user you are trying to contact is receiving mail at a|550 5.2.1 rate that prevents it
    RCPT 450 4.2.1 The user you are trying to contact is receiving mail too quickly.
    RCPT 550 5.2.121 Recipient's per hour message receive limit from specific sender exceeded
    END 432 4.3.2 STOREDRV.Deliver; recipient thread limit exceeded
    RCPT 451 4.7.1 Too many messages to this address
    END 554 Daily sending limit for this recipient reached
    RCPT 550 5.2.1 Hourly limit exceeded
    RCPT 550 5.2.1 Mailbox temporarily disabled
"""
FULL_MAILBOX = """
    RCPT 552 5.2.2 Mailbox full
    RCPT 552 5.2.2 The recipient's inbox is out of storage space and inactive.
    RCPT 552 5.1.1 Recipient overquota
    RCPT 550 5.2.1 Mailbox is full
    RCPT 550 Mailbox quota exceeded
    END 452 4.2.2 <ada@example.com> Over quota
    END 552 5.2.2 The recipient's mailbox is full
    RCPT 550 5.1.1 Postfach voll
    RCPT 550 5.1.1 Boite aux lettres pleine
    RCPT 550 5.1.1 Buzon lleno
    RCPT 550 5.1.1 Casella di posta piena
    RCPT 550 5.1.1 Caixa postal cheia
    RCPT 550 5.1.1 Mailbox is vol
    RCPT 450 4.2.1 Try again later
"""
DEAD = """
    RCPT 550 5.1.1 User unknown in relay recipient table
    RCPT 550 5.1.1 <ada@example.com>: Recipient address rejected: User unknown in virtual mailbox table
    RCPT 550 5.1.1 Mail to <ADA@example.com> from <hello@example.com>: User unknown
    RCPT 550 5.1.1 ada@example.com... User unknown
    RCPT 550-5.1.1 <ada@example.com> does|550 5.1.1 not exist
    RCPT 550 5.1.1 The email account that you tried to reach does not exist. https://example.com/spam-policy
    RCPT 550 5.2.1 The email account that you tried to reach is disabled.
    RCPT 550 5.1.10 RESOLVER.ADR.RecipientNotFound; Recipient not found by SMTP address lookup
    RCPT 556 5.1.10 Null MX
    RCPT 550 5.1.1 No such user at First Credit Union
"""
PROBABLY_DEAD = """
    RCPT 550 Unrouteable address
    RCPT 550 Requested action not taken: mailbox unavailable
    RCPT 550 5.7.1 <ada@example.com>: Recipient address rejected: User unknown
    END 554 delivery error: dd This user doesn't have a yahoo.com account (ada@example.com)
    END 550 Unknown recipient
"""
CONTENT = """
    MAIL 552 Too big
    END 552 5.3.4 Message size exceeds fixed limit
    END 550 5.2.3 RESOLVER.RST.RecipSizeLimit; message too large for this recipient
    END 552 5.7.0 This message was blocked because its content presents a potential security issue.
    END 554 Message rejected: Message contains a virus.
    END 550 5.7.1 Message contains a credit card number
    END 550 5.7.1 Message exceeded your size limit
    END 554 Transaction failed: Duplicate header 'Subject'.
"""
UNEXPLAINED = """
    RCPT 550 No
    RCPT 550 5.7.1 <relay@example.com>: Refused by policy
    RCPT 550 5.1.1 Refused due to recipient preferences
    RCPT 550 5.2.1 Your IP is on a blocklist
    RCPT 550 5.4.1 Recipient address rejected: Access denied
    DATA 554 Transaction failed
    END 550 5.1.1 Unknown
    END 554 5.7.1 Spam
    END 554 5.7.9 Message not accepted for policy reasons.
    END 550 Konto gesperrt
    END 554 delivery error: This account has been disabled or discontinued
    END 554 delivery error: dd This user doesn't have a yahoo.com account
    END 550 5.6.0 Invalid login, unknown user
    DATA 550 No such user
    RCPT 550 5.1.1 Invalid login, unknown user
    RCPT 550 5.1.1 Absender unbekannt
    RCPT 550 5.1.1 Speicher voll
    RCPT 550 5.1.1 <bounces@example.com>: User unknown
    RCPT 550 5.1.1 <nada@example.com>: User unknown
    RCPT 550 5.1.1 <ada@example.com.au>: User unknown
    MAIL 552 Limite atteinte
"""
UNEXPLAINED_FOR_NOW = """
    MAIL 451 4.3.0 Try later
    RCPT 452 4.3.1 Out of space
    RCPT 552 Too many recipients
    RCPT 421 Closing
    RCPT hang up
    END 451 4.3.0 Mail server temporarily rejected message.
    END 554 Quota exceeded
    END 550 5.2.2 Quota exceeded
    END 452 4.2.2 Over quota
    END 552 5.2.2 Sender mailbox is full
    RCPT 552 5.2.2 Sender mailbox is full
    RCPT 552 5.2.2 Your mailbox is full
"""
SOME_RATE = """
    RCPT 450 4.7.1 <ada@example.com>: Recipient address rejected: Rate limit reached
    END 550 5.7.1 Rate limit exceeded
    RCPT 450 4.1.1 Unverified address: host mx.example.com said: 421 too many connections
"""
NOT_THIS_WAY_NOW = """
    RCPT 450 4.7.1 Greylisted
    RCPT 450 4.1.2 <ada@example.com>: Recipient address rejected: Domain not found
"""
SANDBOX = """
    END 554 Message rejected: Email address is not verified. These failed the check: ada@example.com
    END 421 Domain x.mailgun.org is not allowed to send: add the address to authorized recipients
"""

REPLIES = [
    *rows(Fault.SETUP, Scope.ACCOUNT, SPENT_OR_SUSPENDED),
    *rows(Fault.SETUP, Scope.ACCOUNT, SENDER_REFUSED),
    *rows(Fault.REJECTED, Scope.SENDER, SENDER_REFUSED, from_a_template),
    *rows(Fault.SETUP, Scope.UNCLEAR, SENDER_REFUSED_PERHAPS_BY_ONE),
    *rows(Fault.REJECTED, Scope.SENDER, SENDER_REFUSED_PERHAPS_BY_ONE, from_a_template),
    *rows(Fault.SETUP, Scope.UNCLEAR, NAMES_THE_SENDER.format("hello@example.com")),
    *rows(Fault.REJECTED, Scope.SENDER, NAMES_THE_SENDER.format("offers@news.example.org"), from_a_template),
    *rows(Fault.SETUP, Scope.UNCLEAR, PERHAPS_OUR_ACCOUNT),
    *rows(Fault.SETUP, Scope.UNCLEAR, "MAIL 550 Account disabled\nMAIL 552 Mailbox full", from_a_template),
    *rows(Fault.THROTTLED, Scope.UNCLEAR, "MAIL 450 4.7.1 Rate limit exceeded", from_a_template),
    *rows(Fault.SETUP, Scope.ACCOUNT, "MAIL 550 5.4.5 Daily user sending limit exceeded", from_a_template),
    *rows(Fault.THROTTLED, Scope.ACCOUNT, ACCOUNT_THROTTLED),
    *rows(Fault.THROTTLED, Scope.RECIPIENT, BUSY_MAILBOX),
    *rows(Fault.TRANSIENT, Scope.RECIPIENT, FULL_MAILBOX),
    *rows(Fault.DEAD_ADDRESS, Scope.RECIPIENT, DEAD),
    *rows(Fault.BAD_ADDRESS, Scope.RECIPIENT, PROBABLY_DEAD),
    *rows(Fault.REJECTED, Scope.RECIPIENT, "RCPT 550 5.2.1 Not accepting messages"),
    *rows(Fault.REJECTED, Scope.MESSAGE, CONTENT),
    *rows(Fault.REJECTED, Scope.UNCLEAR, UNEXPLAINED),
    *rows(Fault.TRANSIENT, Scope.UNCLEAR, UNEXPLAINED_FOR_NOW),
    *rows(Fault.THROTTLED, Scope.UNCLEAR, SOME_RATE),
    *rows(Fault.TRANSIENT, Scope.DESTINATION, NOT_THIS_WAY_NOW),
    *rows(Fault.SETUP, Scope.DESTINATION, SANDBOX),
    *rows(Fault.TRANSIENT, Scope.SERVICE, "CONNECT 421 4.3.2 Busy\nCONNECT hang up\nMAIL hang up"),
    *rows(Fault.SETUP, Scope.SERVICE, "CONNECT 554 5.7.1 Go away\nEHLO 550 Bad name"),
    *rows(Fault.UNKNOWN, Scope.UNCLEAR, "END not a reply\nEND hang up"),
]
