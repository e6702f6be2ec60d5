"""An audit entry and its change commit together."""

import asyncio

from support.console import signed_in
from support.database import intercepting, on_statements
from support.node import TEMPLATES

from tidings.model.errors import UnavailableError
from tidings.store import schema

LATER = "2027-03-01T00:00:00Z"


async def stored(node):
    async def read(tx):
        return {t: [tuple(r) for r in await tx.fetch(f"SELECT * FROM {t}")] for t in await schema.tables(tx)}

    return await node.tidings.core.db.read(read)


async def entries(node):
    return [(each.action, each.target) for each in (await node.tidings.keys.audit_log()).items]


async def test_no_change_is_made_if_its_entry_cannot_be_written(node):
    async def fail_on_the_entry(sql, run):
        if "INSERT INTO audit_log" in sql:
            raise UnavailableError("The disk is full.")
        return await run()

    http = await node.http()
    key = await node.tidings.keys.create({"name": "old", "scopes": ["read"]})
    campaign = await node.campaign("order", send_at=LATER)
    await node.send("order", send_at=LATER)
    before = await stored(node)
    with on_statements(node.tidings, fail_on_the_entry):
        for method, path, body in (
            ("POST", "keys", {"name": "new", "scopes": ["admin"]}),
            ("POST", f"keys/{key.id}/revoke", None),
            ("PUT", "templates/new", TEMPLATES["order"]),
            ("DELETE", "templates/sale", None),
            ("POST", "providers/sms/pause", None),
            ("POST", f"campaigns/{campaign}/cancel", None),
            ("POST", "notifications/cancel", {"user_id": "ada"}),
            ("DELETE", "users/ada", None),
            ("GET", "users/ada/export", None),
            ("POST", "addresses/erase", {"channel": "email", "address": "guest@example.com"}),
        ):
            assert (await http.request(method, f"/v1/{path}", json=body)).status_code == 503, path
            assert await stored(node) == before, path
        async with signed_in(node) as console:
            await console.post("/keys/create", 503, name="new", **{"scope:admin": "on"})
    assert (await stored(node))["api_keys"] == before["api_keys"]


async def test_a_change_that_is_cut_short_has_its_entry(node):
    async def lose_bulk_writes(access, work, transact):
        if access == "bulk":
            raise UnavailableError("The database is not available.")
        return await transact(access, work)

    await node.send(send_at=LATER)
    with intercepting(node.tidings, lose_bulk_writes):
        assert (await (await node.http()).delete("/v1/users/ada")).status_code == 503
    assert await entries(node) == [("delete_user", "ada")]


async def test_a_refused_action_has_no_entry_and_each_of_many_at_once_has_one(node):
    http = await node.http()
    for method, path in (("POST", "keys/x/revoke"), ("DELETE", "templates/x"), ("DELETE", "users/x")):
        assert (await http.request(method, f"/v1/{path}")).status_code == 404
    assert await entries(node) == []

    await node.tidings.start_worker()
    making = [http.post("/v1/keys", json={"name": str(i), "scopes": ["read"]}) for i in range(10)]
    *made, _ = await asyncio.gather(*making, node.send())
    assert sorted(await entries(node)) == sorted(("create_key", each.json()["id"]) for each in made)
