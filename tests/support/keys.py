"""API keys with fewer rights than the node's own, and a look at all that is stored."""

from tidings.store import schema


async def key_with(node, *scopes, **fields):
    return (await node.tidings.keys.create({"name": "narrow", "scopes": scopes, **fields})).key


async def headers_with(node, *scopes, **fields):
    return {"authorization": f"Bearer {await key_with(node, *scopes, **fields)}"}


async def tables_holding(node, text):
    async def read(tx):
        rows = {t: [tuple(r) for r in await tx.fetch(f"SELECT * FROM {t}")] for t in await schema.tables(tx)}
        return {table for table in rows if text.lower() in repr(rows[table]).lower()}

    return await node.tidings.core.db.read(read)
