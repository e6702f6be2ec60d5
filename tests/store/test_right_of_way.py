import asyncio

from support.node import eventually

from tidings.store import right_of_way, schema
from tidings.store.connect import connect


async def test_other_work_waits_for_urgent_work_but_not_for_ever(database, monkeypatch):
    db = await connect(database)
    try:
        await db.write(schema.prepare, "live")
        monkeypatch.setattr(right_of_way, "_LONGEST_SECONDS", 60)
        with db.right_of_way.taken():
            chore = asyncio.create_task(db.write_bulk(schema.put, "bulk", "done"))
            for _ in range(5):
                await db.write_critical(schema.put, "critical", "done")
            assert not chore.done()
        await chore

        monkeypatch.setattr(right_of_way, "_LONGEST_SECONDS", 0.005)

        async def closes():
            with db.right_of_way.taken():
                closed = db.right_of_way.closed
                await db.write_bulk(schema.put, "bulk", "done although urgent work goes on")
            return closed

        await eventually(closes)
    finally:
        await db.close()
