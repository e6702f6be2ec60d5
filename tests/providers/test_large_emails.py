"""What one email with a 10 MB attachment costs in memory, during its call and after it."""

import asyncio
import gc
import tracemalloc
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

import pytest
from providers.vendors import mailgun, postmark, resend, sendgrid, ses
from support.emails import an_email

from tidings.model.limits import ATTACHMENT_BYTES
from tidings.model.message import Attachment
from tidings.providers.base import ProviderContext
from tidings.providers.registry import make_provider

APIS = {"ses": ses, "sendgrid": sendgrid, "postmark": postmark, "mailgun": mailgun, "resend": resend}
# The attachment itself counts as one. Base64 makes a copy a third larger, and SES encodes twice.
MOST_COPIES = {"smtp": 3, "ses": 5.5, "sendgrid": 3.5, "postmark": 3.5, "mailgun": 4.2, "resend": 3.5}


async def discard_http(reader, writer, hangs_up):
    head = await reader.readuntil(b"\r\n\r\n")
    left = int(head.lower().partition(b"content-length:")[2].split()[0])
    while left and (chunk := await reader.read(left)):
        left -= len(chunk)
    if not hangs_up:
        writer.write(b"HTTP/1.1 202 Accepted\r\ncontent-length: 0\r\n\r\n")
        await reader.read()


async def discard_smtp(reader, writer, hangs_up):
    writer.write(b"220 Hello\r\n")
    while line := await reader.readline():
        if line.startswith(b"DATA"):
            writer.write(b"354 Go on\r\n")
            tail = b""
            while not tail.endswith(b"\r\n.\r\n") and (chunk := await reader.read(2**16)):
                tail = tail[-5:] + chunk
            if hangs_up:
                return
        writer.write(b"250 OK\r\n")


@asynccontextmanager
async def provider_with_a_sink(kind, hangs_up):
    """Its server keeps nothing, so all the memory that is traced is the adapter's."""

    async def serve(reader, writer):
        with suppress(ConnectionError):
            await (discard_smtp if kind == "smtp" else discard_http)(reader, writer, hangs_up)
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        if kind == "smtp":
            table = {"type": kind, "host": "127.0.0.1", "port": port, "tls": "none", "from": "a@example.com"}
        else:
            table = APIS[kind].VENDOR.settings(SimpleNamespace(url=f"http://127.0.0.1:{port}"), None)
        provider = make_provider("mail", table, ProviderContext())
        try:
            yield provider
        finally:
            await provider.close()


@pytest.fixture
def traced():
    gc.disable()  # Memory that waits for the collector piles up on a busy node.
    tracemalloc.start()
    yield
    tracemalloc.stop()
    gc.enable()


@pytest.mark.parametrize("hangs_up", [False, True])
@pytest.mark.parametrize("kind", MOST_COPIES)
async def test_a_call_makes_few_copies_of_an_attachment_and_keeps_none(kind, hangs_up, traced):
    async with provider_with_a_sink(kind, hangs_up) as provider:
        tracemalloc.clear_traces()
        await provider.send(an_email(attachments=[Attachment("a.pdf", bytes(ATTACHMENT_BYTES))]))
        await asyncio.sleep(0)  # The loop still holds the callback that woke this task.
        kept, peak = (size / ATTACHMENT_BYTES for size in tracemalloc.get_traced_memory())

    assert 2 < peak < MOST_COPIES[kind]
    assert kept < 0.1
