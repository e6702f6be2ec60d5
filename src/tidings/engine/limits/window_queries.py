"""SQL for the entries of sliding windows, by name."""

from collections.abc import Collection, Mapping

from tidings.model.codec import decoder, to_text
from tidings.policy.windows import Entries
from tidings.store.database import Transaction

_entries = decoder(Entries).decode


async def load(tx: Transaction, names: Collection[str]) -> dict[str, Entries]:
    rows = await tx.fetch("SELECT name, entries FROM windows WHERE name = ANY(:names)", names=list(names))
    return {name: _entries(entries) for name, entries in rows}


async def lock(tx: Transaction, names: Collection[str]) -> dict[str, Entries]:
    """Locks and loads windows. A name with no row gets an empty one, so that there is something to lock."""
    await tx.execute(
        """
        INSERT INTO windows SELECT name, '[]', 0 FROM unnest(:rows) AS r(name text)
        WHERE true ON CONFLICT (name) DO UPDATE SET expires_at = windows.expires_at
        """,
        rows=[(name,) for name in sorted(names)],
    )
    return await load(tx, names)


async def save(tx: Transaction, by_name: Mapping[str, tuple[Entries, int]]) -> None:
    """Stores each window's entries, with the time from which it may be deleted."""
    await tx.execute(
        """
        INSERT INTO windows SELECT * FROM unnest(:rows) AS r(name text, entries text, expires_at bigint)
        WHERE true ON CONFLICT (name) DO UPDATE
        SET entries = excluded.entries, expires_at = excluded.expires_at
        """,
        rows=[(name, to_text(entries), expires_at) for name, (entries, expires_at) in by_name.items()],
    )
