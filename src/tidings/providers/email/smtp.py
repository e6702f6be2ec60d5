"""Email over SMTP, on a pool of connections.

A message counts as sent only on a 2xx after its final dot. Until that dot leaves, any failure is safe
to retry; after it, silence is an unknown outcome. A connection returns to the pool only between
transactions, and there are never more of them than calls in flight.

libcurl is not used here: it blocks the event loop while it waits for the answer to the final dot.
"""

import asyncio
import re
import ssl
from contextlib import suppress
from typing import Annotated, Literal, cast

from aiosmtplib import SMTP, SMTPException, SMTPResponse, SMTPResponseException, SMTPServerDisconnected
from msgspec import Meta, Struct, field

from tidings.model.errors import ConfigError
from tidings.model.message import Failure, FailureScope, Fault, Outcome, Sent
from tidings.model.units import Duration
from tidings.providers.base import ProviderContext, ProviderSettings
from tidings.providers.email.blame import ACCOUNT_REFUSED, ErrorScope
from tidings.providers.email.letter import Letter
from tidings.providers.email.mime import to_mime
from tidings.providers.email.provider import EmailProvider
from tidings.providers.email.smtp_replies import CLOSING, OPENING, Stage, classify, printable
from tidings.providers.shortage import socket_shortage

_PORTS = {"starttls": 587, "implicit": 465, "none": 25}
_LONGEST_IDLE_MS = 60_000  # Firewalls forget a quiet connection without telling either end.
_LEADING_DOT = re.compile(rb"\n\.")  # Searches faster than bytes.replace.

HostName = Annotated[str, Meta(pattern=r"^[!-~]+\Z")]


class SmtpSettings(ProviderSettings, kw_only=True):
    host: HostName
    port: Annotated[int, Meta(ge=1, le=65_535)] | None = None
    tls: Literal["starttls", "implicit", "none"] | None = None
    """The default is STARTTLS, or implicit TLS on port 465."""
    sender: str = field(name="from")
    username: str | None = None
    password: str | None = None
    helo_name: HostName | None = None
    """The name given in EHLO. The default is this machine's name."""
    concurrency: Annotated[int, Meta(ge=1, le=10_000)] = 10
    timeout: Duration = Duration("60s")


class _Call(Struct):
    """One call's connection, and the stage that the call has reached."""

    stage: Stage = Stage.CONNECT
    client: SMTP | None = None

    def hang_up(self) -> None:
        """Drops the connection at once. A graceful close would go on sending what is still buffered."""
        if self.client:
            if transport := self.client.transport:
                cast(asyncio.Transport, transport).abort()
            self.client.close()
        self.client = None


class _UnsupportedError(Exception):
    """The server lacks an extension that this message needs."""


class Smtp(EmailProvider[SmtpSettings]):
    """Sends to one SMTP server, and keeps idle connections for the next message."""

    Settings = SmtpSettings

    def __init__(self, name: str, settings: SmtpSettings, context: ProviderContext) -> None:
        super().__init__(name, settings, context)
        if settings.host.count(":") == 1 or "/" in settings.host:
            raise ConfigError(f"providers.{name}.host: give only a name such as smtp.example.com; set port.")
        if bool(settings.username) != bool(settings.password):
            raise ConfigError(f"providers.{name}: set both username and password, or neither.")
        self._tls = settings.tls or ("implicit" if settings.port == _PORTS["implicit"] else "starttls")
        self._tls_context = None if self._tls == "none" else self._make_tls_context()
        self._idle: list[tuple[SMTP, int]] = []

    async def encode(self, letter: Letter) -> list[bytes]:
        pieces = await to_mime(letter)
        # aiosmtplib would also search for bare line ends, which costs more than all the rest.
        pieces[0] = _LEADING_DOT.sub(b"\n..", pieces[0])
        pieces[-1] += b".\r\n"
        return pieces

    async def deliver(self, letter: Letter, encoded: list[bytes]) -> Outcome:
        call = _Call()
        deadline = asyncio.get_running_loop().time() + self.settings.timeout.seconds
        try:
            async with asyncio.timeout_at(deadline):
                reply = await self.transact(call, letter, encoded)
            self._release(call)
            return Sent(printable(reply.message) or None)
        except _UnsupportedError as error:
            self._release(call)
            scope = FailureScope.SENDER if letter.to.isascii() else FailureScope.DESTINATION
            return Failure(Fault.REJECTED, str(error), scope=scope)
        except (SMTPException, OSError) as error:
            failure = self._failure(call.stage, error, letter)
            _drop_frames(error)
            if call.client and call.stage is Stage.RCPT and _leaves_the_connection_usable(error):
                # A list with many dead addresses should not cost a handshake for each.
                with suppress(SMTPException, OSError):
                    async with asyncio.timeout_at(deadline):
                        await call.client.rset()
                    self._release(call)
            return failure
        finally:
            call.hang_up()

    async def verify(self) -> Outcome:
        call = _Call()
        try:
            async with asyncio.timeout(self.settings.timeout.seconds):
                client = await self._connect(call)
                call.stage = Stage.MAIL
                options = ["SMTPUTF8"] if not self.sender.address.isascii() else []
                await client.mail(self.sender.address, options=options, encoding="utf-8")
                with suppress(SMTPException):
                    await client.quit()
        except (SMTPException, OSError) as error:
            return self._failure(call.stage, error, None)
        finally:
            call.hang_up()
        return Sent()

    async def close(self) -> None:
        while self._idle:
            _quit(self._idle.pop()[0])

    async def transact(self, call: _Call, letter: Letter, pieces: list[bytes]) -> SMTPResponse:
        client = await self._begin(call, letter, sum(map(len, pieces)))
        call.stage = Stage.RCPT
        _expect(2, await client.execute_command(b"RCPT", b"TO:<%b>" % letter.to.encode()))
        call.stage = Stage.DATA
        _expect(3, await client.execute_command(b"DATA"))
        protocol = client.protocol
        if protocol is None:
            raise SMTPServerDisconnected("Connection lost")
        while pieces:  # The transport copies what it cannot send at once, so let go of each piece.
            protocol.write(pieces.pop(0))
        call.stage = Stage.END
        return _expect(2, await protocol.read_response())

    async def _begin(self, call: _Call, letter: Letter, size: int) -> SMTP:
        """Opens a transaction. An idle connection that fails to is replaced within the same attempt."""
        if client := self._take_idle():
            call.client, call.stage = client, Stage.MAIL
            try:
                _expect(2, await _mail(client, letter, size, patience=self.settings.timeout.seconds / 4))
            except (SMTPException, OSError) as error:
                _drop_frames(error)
                call.hang_up()
            else:
                return client
        client = await self._connect(call)
        call.stage = Stage.MAIL
        _expect(2, await _mail(client, letter, size, patience=None))
        return client

    async def _connect(self, call: _Call) -> SMTP:
        settings = self.settings
        call.stage = Stage.CONNECT
        call.client = client = SMTP(
            hostname=settings.host,
            port=settings.port or _PORTS[self._tls],
            local_hostname=settings.helo_name,
            use_tls=self._tls == "implicit",
            start_tls=False,
            tls_context=self._tls_context,
            timeout=None,
        )
        await client.connect()
        if self._tls == "starttls":
            await _greet(client)
            call.stage = Stage.TLS
            await client.starttls()
        await _greet(client)
        if settings.username and settings.password:
            call.stage = Stage.LOGIN
            await client.login(settings.username, settings.password)
        return client

    def _take_idle(self) -> SMTP | None:
        while self._idle:
            client, since = self._idle.pop()
            if client.is_connected and self.context.clock.now() - since < _LONGEST_IDLE_MS:
                return client
            _quit(client)
        return None

    def _release(self, call: _Call) -> None:
        if call.client:
            self._idle.append((call.client, self.context.clock.now()))
        call.client = None

    def _failure(self, stage: Stage, error: Exception, letter: Letter | None) -> Failure:
        cause = str(error) or f"no answer within {self.settings.timeout}"
        if isinstance(error, SMTPResponseException) and 400 <= error.code < 600:
            sender_refused = self.sender_refused(letter) if letter else ACCOUNT_REFUSED
            blame = classify(stage, error.code, error.message, letter, sender_refused, self.settings.username)
            cause = f"{error.code} {error.message}"
        elif stage is Stage.END:
            blame = ErrorScope(Fault.UNKNOWN, FailureScope.UNCLEAR)
        elif _is_tls_mismatch(error) or _is_tls_mismatch(error.__cause__):
            blame = ErrorScope(Fault.SETUP, FailureScope.SERVICE)
            cause = f"{cause}. Check host, port, tls and ca_file."
        elif stage in (Stage.TLS, Stage.LOGIN) and not isinstance(error, OSError):
            # The server does not offer it, and going on without would be a downgrade.
            blame = ErrorScope(Fault.SETUP, FailureScope.SERVICE)
        elif stage is Stage.CONNECT and (
            shortage := socket_shortage(getattr(error.__cause__, "errno", None))
        ):
            return shortage
        else:
            # A server that checks recipients with their own hosts can fall silent over a single one.
            scope = FailureScope.SERVICE if stage in (*OPENING, Stage.MAIL) else FailureScope.UNCLEAR
            blame = ErrorScope(Fault.TRANSIENT, scope)
        if password := self.settings.password:
            cause = cause.replace(password, "***")
        return Failure(blame.fault, printable(f"At {stage}: {cause}"), scope=blame.scope)

    def _make_tls_context(self) -> ssl.SSLContext:
        ca_file = self.settings.ca_file
        path = self.context.directory / ca_file if ca_file else None
        try:
            return ssl.create_default_context(cafile=path)
        except OSError as error:
            problem = f"no PEM certificates in {path}: {error.strerror}."
            raise ConfigError(f"providers.{self.name}.ca_file: {problem}") from None


async def _greet(client: SMTP) -> None:
    try:
        await client.ehlo()
    except SMTPResponseException as refusal:
        if refusal.code not in (500, 502):
            raise
        await client.helo()


async def _mail(client: SMTP, letter: Letter, size: int, *, patience: float | None) -> SMTPResponse:
    words = [b"FROM:<%b>" % letter.sender.address.encode()]
    if client.supports_extension("size"):
        words.append(b"SIZE=%d" % size)
    if letter.is_international:
        if not client.supports_extension("smtputf8"):
            raise _UnsupportedError("An address is not ASCII, and the server does not offer SMTPUTF8.")
        words.append(b"BODY=8BITMIME SMTPUTF8")
    return await client.execute_command(b"MAIL", *words, timeout=patience)


def _expect(first_digit: int, reply: SMTPResponse) -> SMTPResponse:
    if reply.code // 100 != first_digit:
        raise SMTPResponseException(reply.code, reply.message)
    return reply


def _drop_frames(error: BaseException | None) -> None:
    """Clears an error's tracebacks.

    aiosmtplib's errors are in reference cycles, which would keep the email in memory until the next garbage
    collection.
    """
    while error:
        error.__traceback__ = None
        error = error.__context__


def _leaves_the_connection_usable(error: Exception) -> bool:
    return isinstance(error, SMTPResponseException) and error.code >= 400 and error.code != CLOSING


def _quit(client: SMTP) -> None:
    """Sends QUIT and closes, without waiting for the answer, which changes nothing."""
    if client.protocol and client.is_connected:
        client.protocol.write(b"QUIT\r\n")
    client.close()


def _is_tls_mismatch(error: BaseException | None) -> bool:
    return isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLEOFError)
