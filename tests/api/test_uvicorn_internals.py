"""Lists the undocumented parts of uvicorn that the server uses, and fails when one changes."""

import asyncio
import inspect
import tomllib
from pathlib import Path
from unittest.mock import Mock

import pytest
import uvicorn
from packaging.requirements import Requirement
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tidings.api.connections import Connection

REVIEWED = "0.58"
ADVICE = "Compare api/connections.py and api/server.py with uvicorn's source, then update this test."

METHODS = {
    (HttpToolsProtocol, "__init__"): ["config", "server_state", "app_state", "_loop"],
    (HttpToolsProtocol, "on_header"): ["name", "value"],
    (HttpToolsProtocol, "on_headers_complete"): [],
    (HttpToolsProtocol, "on_body"): ["body"],
    (HttpToolsProtocol, "on_message_complete"): [],
    (HttpToolsProtocol, "on_response_complete"): [],
    (HttpToolsProtocol, "send_400_response"): ["msg"],
    (uvicorn.Server, "capture_signals"): [],
    (uvicorn.Server, "shutdown"): ["sockets"],
}
ATTRIBUTES = {
    "server": {"config", "server_state", "should_exit"},
    "protocol": {"cycle", "flow", "headers", "pipeline", "scope", "transport", "url"},
    "flow": {"read_paused", "resume_reading"},
    "cycle": {
        "disconnected",
        "keep_alive",
        "message_event",
        "response_complete",
        "response_started",
        "scope",
    },
}


def test_the_installed_version_is_the_pinned_and_reviewed_one():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    [pin] = [each.specifier for each in map(Requirement, project["dependencies"]) if each.name == "uvicorn"]
    major, minor = REVIEWED.split(".")
    assert uvicorn.__version__ in pin, f"Uvicorn {uvicorn.__version__} is installed, but {pin} is pinned."
    assert uvicorn.__version__.startswith(f"{REVIEWED}."), f"Only uvicorn {REVIEWED} was reviewed. {ADVICE}"
    assert f"{major}.{int(minor) + 1}" not in pin, f"{pin} allows more than uvicorn {REVIEWED}. {ADVICE}"


@pytest.mark.parametrize(("owner", "name"), METHODS)
def test_an_overridden_method_keeps_its_parameters(owner, name):
    method = getattr(owner, name, None)
    found = method and list(inspect.signature(method).parameters)[1:]
    assert found == METHODS[owner, name], f"Uvicorn has changed {owner.__name__}.{name}. {ADVICE}"


async def test_the_attributes_that_we_use_exist_and_ours_hide_none_of_uvicorns():
    called = asyncio.Event()

    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": 204})
        await send({"type": "http.response.body"})
        called.set()

    server = uvicorn.Server(uvicorn.Config(app, ws="none", log_config=None, access_log=False))
    arguments = {"config": server.config, "server_state": server.server_state, "app_state": {}}
    protocol = HttpToolsProtocol(**arguments)
    protocol.connection_made(Mock(asyncio.Transport, get_extra_info=lambda name: None))
    protocol.data_received(b"GET / HTTP/1.1\r\n\r\n")
    await called.wait()

    parts = {"server": server, "protocol": protocol}
    for part, names in ATTRIBUTES.items():
        missing = names - set(dir(parts.get(part) or getattr(protocol, part)))
        assert not missing, f"Uvicorn's {part} has lost {missing}. {ADVICE}"

    overridden = {name for owner, name in METHODS if owner is HttpToolsProtocol} | set(dir(asyncio.Protocol))
    hidden = {name for name in vars(Connection) if name[:2] != "__"} & set(dir(protocol)) - overridden
    assert not hidden, f"`Connection` overrides {hidden}, which is not listed here. {ADVICE}"
