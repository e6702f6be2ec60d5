"""The real `tidings` command, as a process of its own."""

import asyncio
import json
import signal

import httpx2
import psutil

from support.launch import COMMAND, Program, environment, served_url
from support.node import KEY, eventually


def webhook(channel, url, **settings):
    secret = "whsec_" + "c2VjcmV0" * 4
    return {"type": "webhook", "channel": channel, "url": url, "secret": secret, **settings}


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


class Process:
    """`tidings ARGUMENTS --config FOLDER/NAME.toml`. Keywords are the config's. It prints to NAME.log."""

    def __init__(self, folder, name, *arguments, key=KEY, **settings):
        self.name = name
        self.http = None
        """A client with the admin key, once it is ready."""
        config = folder / f"{name}.toml"
        settings = {"listen": "127.0.0.1:0", "public_url": "https://notify.example.com", **settings}
        config.write_text("".join(f"{setting} = {_toml(value)}\n" for setting, value in settings.items()))
        command = [COMMAND, *arguments, "--config", config]
        self._child = Program(command, folder / f"{name}.log", env=environment(key))

    @property
    def output(self):
        return self._child.output

    @property
    def running(self):
        return self._child.running

    @property
    def listens(self):
        return any(
            each.status == psutil.CONN_LISTEN for each in psutil.Process(self._child.pid).net_connections()
        )

    def has_open(self, path):
        return any(each.path == str(path) for each in psutil.Process(self._child.pid).open_files())

    async def ready(self):
        url = await eventually(lambda: served_url(self._child), timeout=60)
        self.http = httpx2.AsyncClient(base_url=url, headers={"authorization": f"Bearer {KEY}"}, verify=False)
        return self

    async def call(self, method, path, body=None):
        """Returns the answer to a request that must succeed."""
        reply = await self.http.request(method, path, json=body, timeout=30)
        assert reply.is_success, reply.text
        return reply.json()

    def signal(self, number):
        self._child.send_signal(number)

    async def exit_code(self):
        return await asyncio.to_thread(self._child.wait, 120)

    async def stop(self):
        self.signal(signal.SIGTERM)
        return await self.exit_code()

    async def close(self):
        self.signal(signal.SIGKILL)
        await self.exit_code()
        if self.http:
            await self.http.aclose()
