"""Opens a database with the driver that its location asks for."""

from tidings.store.database import Database


async def connect(location: str) -> Database:
    if "://" in location:
        from tidings.store.postgres import Postgres

        return await Postgres.connect(location)
    from tidings.store.sqlite import Sqlite

    return Sqlite(location)
