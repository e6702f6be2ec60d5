import pytest

from tidings.store.connect import connect


@pytest.mark.parametrize(("inherited", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
async def test_a_write_waits_for_the_disk_whatever_the_server_prefers(postgres_database, inherited, used):
    db = await connect(f"{postgres_database}?options=-csynchronous_commit%3D{inherited}")
    try:
        assert await db.read(lambda tx: tx.value("SHOW synchronous_commit")) == inherited
        assert await db.write(lambda tx: tx.value("SHOW synchronous_commit")) == used
    finally:
        await db.close()
