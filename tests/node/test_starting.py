import asyncio
import re
import socket
import sqlite3

import httpx2
import pytest
from support.node import eventually
from support.postgres import free_port
from support.process import webhook


async def refusal(process):
    assert await process.exit_code() == 1
    [line] = process.output.splitlines()
    return line


async def test_the_first_start_prints_the_admin_key_once(serve):
    first = await serve(key=None).ready()
    [key] = re.findall(r"tid_\S+", first.output)
    assert await first.stop() == 0

    second = await serve(key=None).ready()
    assert "tid_" not in second.output
    assert (await second.http.get("/v1/providers")).status_code == 401
    assert (await second.http.get("/v1/providers", headers={"authorization": f"Bearer {key}"})).is_success


async def test_the_port_opens_only_once_the_database_is_ready(serve, tmp_path):
    port, path = free_port(), tmp_path / "tidings.db"
    migration_blocker = sqlite3.connect(path, isolation_level=None)
    migration_blocker.execute("PRAGMA journal_mode = wal")
    migration_blocker.execute("BEGIN IMMEDIATE")
    node = serve(listen=f"127.0.0.1:{port}")
    await eventually(lambda: node.has_open(path))
    with pytest.raises(ConnectionRefusedError):
        await asyncio.open_connection("127.0.0.1", port)

    migration_blocker.close()
    async with httpx2.AsyncClient(verify=False) as http:

        async def first_answer():
            try:
                return (await http.get(f"http://127.0.0.1:{port}/readyz")).status_code
            except httpx2.ConnectError:
                return None

        assert await eventually(first_answer) == 200


async def test_a_misspelt_setting_is_one_line_with_the_nearest_valid_one(serve, gateway, tmp_path):
    top = serve(retension="1d")
    nested = serve(providers={"gateway": webhook("sms", gateway.url, concurency=5)})

    assert re.search("retension.*retention", await refusal(top))
    assert re.search(r"providers\.gateway.*concurency.*concurrency", await refusal(nested))
    assert not (tmp_path / "tidings.db").exists()


async def test_a_port_in_use_is_one_line(serve):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert f"listen: cannot use {address}" in await refusal(serve(listen=address))


@pytest.mark.only("sqlite")
async def test_sandbox_and_live_refuse_each_others_database(serve, start, database, tmp_path):
    await (await start()).close()
    sandbox_database = str(tmp_path / "sandbox.db")
    await serve("--sandbox", database=sandbox_database).ready()
    as_sandbox, as_live = serve("--sandbox", database=database), serve(database=sandbox_database)

    assert re.search("is a live database.*set-mode sandbox", await refusal(as_sandbox))
    assert re.search("is a sandbox database.*set-mode live", await refusal(as_live))


async def test_a_worker_delivers_what_an_api_node_accepts(serve, gateway, database):
    api, worker = (
        serve("--role", role, database=database, providers={"sms": webhook("sms", f"{gateway.url}/{role}")})
        for role in ("api", "worker")
    )
    await asyncio.gather(api.ready(), worker.ready())
    request = {"idempotency_key": "k", "to": {"sms": "+12025550143"}, "template": "order"}
    await api.call("PUT", "/v1/templates/order", {"category": "transactional", "sms": {"text": "Shipped"}})
    await api.call("POST", "/v1/notifications", request)

    [call] = await gateway.received(1)
    assert (call.path, call.json["content"]) == ("/worker", {"text": "Shipped"})
    assert (await worker.http.post("/v1/notifications", json=request)).status_code == 404
    assert (await worker.http.get("/readyz")).status_code == 200


@pytest.mark.only("sqlite")
async def test_a_second_worker_on_one_sqlite_file_is_refused(serve, node, database):
    await node.run()
    second = serve(database=database)

    assert await second.exit_code() == 1
    assert "SQLite allows one worker" in second.output.splitlines()[-1]
