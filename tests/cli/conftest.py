import asyncio
import json
import shlex

import pytest
from support.node import KEY
from typer.testing import CliRunner

from tidings.cli.main import app
from tidings.model.clock import Clock


class Terminal:
    """Runs `tidings ...` in this process, in an empty folder."""

    async def __call__(self, line, exits=0):
        result = await asyncio.to_thread(CliRunner().invoke, app, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == exits, result.output
        return result

    async def json(self, line, exits=0):
        return json.loads((await self(f"{line} --json", exits)).stdout)


@pytest.fixture
def clock():
    """The real clock, which is the one that commands use."""
    return Clock()


@pytest.fixture
def terminal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("TIDINGS_URL", "TIDINGS_API_KEY", "TIDINGS_CONFIG", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    return Terminal()


@pytest.fixture
async def remote(node, terminal, monkeypatch):
    """Commands reach `node` over HTTP."""
    monkeypatch.setenv("TIDINGS_URL", str((await node.http()).base_url))
    monkeypatch.setenv("TIDINGS_API_KEY", KEY)
    return terminal


@pytest.fixture
async def service(start):
    return await (await start(sandbox={})).seed()


@pytest.fixture
async def cli(service, terminal, database, tmp_path, monkeypatch):
    """Commands reach the sandbox `service`: on PostgreSQL through the database, on SQLite over HTTP."""
    if service.tidings.config.is_postgres:
        (tmp_path / "tidings.toml").write_text(f'database = "{database}"\n[sandbox]')
    else:
        monkeypatch.setenv("TIDINGS_URL", str((await service.http()).base_url))
        monkeypatch.setenv("TIDINGS_API_KEY", KEY)
    return terminal
