"""A program that logs as `tidings serve` does, and fails in many ways while it holds private data."""

import asyncio
import logging
import sys
import threading
import warnings

import httpx2

from tidings.api.server import bind, listening
from tidings.cli.node.logs import start_logging
from tidings.providers.base import Provider, ProviderContext, ProviderSettings
from tidings.service import Tidings

PRIVATE = "PRIVATE"


def fail(*_):
    try:
        raise KeyError(PRIVATE)
    except KeyError as cause:
        error = ExceptionGroup(PRIVATE, [OSError(5, PRIVATE)])
        error.add_note(PRIVATE)
        raise error from cause


class Broken(Provider):
    route = "email"

    async def send(self, message):
        logging.getLogger("plugin").warning(f"Cannot send {message.content} to {message.to}")
        raise ValueError(message)


async def main():
    provider = Broken("broken", ProviderSettings(), ProviderContext())
    config = {"database": sys.argv[1], "retry": {"max_attempts": 1}}
    async with await Tidings.open(config, providers=[provider]) as tidings:
        tidings.on_status(fail)
        template = {"category": "transactional", "email": {"subject": "Hi", "text": "{{ what }}"}}
        await tidings.templates.put("order", template)
        request = {"template": "order", "to": {"email": f"{PRIVATE}@example.com"}, "data": {"what": PRIVATE}}
        await tidings.notifications.send(request, key=PRIVATE)
        await tidings.run_until_idle()
        await tidings.receipts.record("broken", [{"kind": "bounced", "address": f"{PRIVATE}@@"}])

        await tidings.keys.prepare(PRIVATE)
        tidings.users.get = fail
        async with listening(tidings, bind("127.0.0.1", 0)) as url, httpx2.AsyncClient() as http:
            await http.get(f"{url}/v1/users/{PRIVATE}", headers={"authorization": f"Bearer {PRIVATE}"})
    asyncio.get_running_loop().call_soon(fail, PRIVATE)
    await asyncio.to_thread(lambda: ((thread := threading.Thread(target=fail)).start(), thread.join()))
    type("Leaky", (), {"__del__": fail})()
    warnings.warn(PRIVATE, stacklevel=1)
    logging.getLogger("tidings").warning("%d", PRIVATE)
    fail()


if __name__ == "__main__":
    start_logging(sys.stderr)
    asyncio.run(main())
