"""What both drivers must do alike."""

import asyncio

import apsw
import asyncpg
import pytest

from tidings.model.errors import InvalidError, UnavailableError
from tidings.store import schema
from tidings.store.connect import connect

ROWS = "unnest(:rows) AS r(id text, n bigint)"


@pytest.fixture
async def db(database):
    db = await connect(database)
    prefix = "CREATE SCHEMA tidings; " if db.dialect == "postgres" else ""
    await db.write(lambda tx: tx.run_script(f"{prefix}CREATE TABLE t (id text PRIMARY KEY, n bigint)"))
    yield db
    await db.close()


async def insert(tx, *rows):
    return await tx.execute(f"INSERT INTO t SELECT * FROM {ROWS}", rows=rows)


async def contents(tx):
    return await tx.mapping("SELECT id, n FROM t")


async def test_every_shared_form_gives_the_same_answer(db):
    async def work(tx):
        async def rows(sql, **parameters):
            return [tuple(row) for row in await tx.fetch(sql, **parameters)]

        assert await insert(tx) == 0
        assert await insert(tx, ("a", 1), ("b", 2), ("c", None)) == 3
        listed = "SELECT id FROM t WHERE id = ANY(:ids) ORDER BY id DESC FOR UPDATE SKIP LOCKED"
        assert await tx.column(listed, ids=["a", "c", "a", "x"]) == ["c", "a"]
        assert await tx.column(listed, ids=[]) == []
        wanted = [("b", 5), ("x", 6)]
        joined = f"SELECT r.n, k.n FROM {ROWS} %s JOIN t k ON k.id = r.id\n ORDER BY r.n"
        assert await rows(joined % "CROSS", rows=wanted) == [(5, 2)]
        assert await rows(joined % "LEFT", rows=wanted) == [(5, 2), (6, None)]
        assert await tx.execute(f"UPDATE t SET n = r.n FROM {ROWS} WHERE t.id = r.id", rows=wanted) == 1
        assert await rows("SELECT greatest(n, :n), least(n, :n) FROM t WHERE id = 'b'", n=3) == [(5, 3)]
        assert await rows("DELETE FROM t WHERE n > :n RETURNING id, n", n=1) == [("b", 5)]
        assert await tx.value("SELECT n FROM t WHERE id = 'x'") is None
        assert await tx.try_lock("name")

    await db.write(work)
    assert await db.read(contents) == {"a": 1, "c": None}


async def test_values_come_back_as_they_went_in(db):
    texts = [
        "",
        "007",
        "1e5",
        "null",
        '{"a": [1]}',
        "'; DROP TABLE t; --",
        ":n $1",
        "\\u0000 \\",
        "é😀\n\x01",
    ]
    rows = [*zip(texts, [0, -1, 2**53 + 1, 2**63 - 1, -(2**63), None, 1, 2, 3], strict=True)]
    await db.write(insert, *rows)

    assert await db.read(contents) == dict(rows)
    for text, number in rows:
        assert await db.read(lambda tx, i=text: tx.value("SELECT n FROM t WHERE id = :id", id=i)) == number


async def test_text_with_a_nul_is_stored_and_found_again(db):
    await db.write(insert, ("a\0b", 1), ("a\0c", 2), ("a", 3))

    assert await db.read(lambda tx: tx.column("SELECT n FROM t WHERE id = :id", id="a\0b")) == [1]
    assert await db.read(lambda tx: tx.column("SELECT n FROM t WHERE id = ANY(:ids)", ids=["a\0c"])) == [2]


async def test_a_number_beyond_64_bits_is_refused(db):
    with pytest.raises(InvalidError, match="too large"):
        await db.write(lambda tx: tx.execute("INSERT INTO t VALUES ('a', :n)", n=2**63))
    assert await db.read(contents) == {}


async def test_a_failing_transaction_leaves_nothing_and_spares_its_neighbours(db):
    committed = []

    async def work(tx, n):
        await insert(tx, (f"k{n}", n))
        tx.on_commit.append(lambda: committed.append(n))
        if n % 3 == 1:
            raise LookupError
        if n % 3 == 2:
            await tx.execute("INSERT INTO t VALUES (:id, 0)", id=f"k{n}")

    results = await asyncio.gather(*(db.write(work, n) for n in range(30)), return_exceptions=True)

    assert results[0::3] == [None] * 10
    assert {type(each) for each in results[1::3]} == {LookupError}
    assert all(
        isinstance(each, apsw.ConstraintError | asyncpg.UniqueViolationError) for each in results[2::3]
    )
    assert sorted(committed) == sorted((await db.read(contents)).values()) == list(range(0, 30, 3))


async def test_a_canceled_caller_leaves_all_or_nothing_and_holds_no_lock(db):
    async def pair(tx, n):
        await tx.lock("pairs")
        await insert(tx, (f"a{n}", n))
        await insert(tx, (f"b{n}", n))

    for n in range(12):
        writing = asyncio.create_task(db.write(pair, n))
        await asyncio.sleep(n / 4000)
        writing.cancel()
        await asyncio.wait([writing])
        await db.write(pair, 100 + n)

    numbers = list((await db.read(contents)).values())
    assert {numbers.count(n) for n in numbers} == {2}


async def test_a_lock_makes_transactions_take_turns(db):
    async def increment(tx):
        await tx.lock("n")
        await tx.execute("UPDATE t SET n = :n", n=await tx.value("SELECT n FROM t") + 1)

    await db.write(insert, ("a", 0))
    await asyncio.gather(*(access(increment) for access in (db.write, db.write_critical, db.write_bulk) * 10))
    assert await db.read(contents) == {"a": 30}


async def test_a_read_sees_one_snapshot(db):
    async def steady(tx):
        return len({await tx.value("SELECT count(*) FROM t") for _ in range(20)}) == 1

    async def write():
        for n in range(30):
            await db.write(insert, (str(n), n))

    writing = asyncio.create_task(write())
    while not writing.done():
        assert await db.read(steady)


async def test_a_read_cannot_write_and_a_closed_database_is_unavailable(db):
    with pytest.raises(UnavailableError):
        await db.read(insert, ("a", 1))
    assert await db.read(schema.tables) == ["t"]
    await db.close()
    with pytest.raises(UnavailableError):
        await db.read(contents)


@pytest.mark.parametrize(
    "texts",
    [[""], ["", ""], ["a", ""], ["a", None], [None, None], ["a\x1fb", "c"], ["\x1f"], ['"\\,{}', "NULL"], []],
)
async def test_a_column_of_any_texts_arrives_as_it_is(db, texts):
    sql = f"SELECT id FROM {ROWS} ORDER BY n"
    assert await db.read(lambda tx: tx.column(sql, rows=[(text, i) for i, text in enumerate(texts)])) == texts
