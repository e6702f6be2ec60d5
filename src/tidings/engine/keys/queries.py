"""SQL for API keys, which are stored as hashes, and for the audit log."""

from msgspec import Struct

from tidings.model.codec import decoder, to_text
from tidings.model.features.keys import AuditEntry, KeyRequest
from tidings.store.database import Transaction


class StoredKey(Struct):
    id: str
    key_hash: str
    request: KeyRequest
    revoked_at: int | None = None


async def insert(tx: Transaction, key: StoredKey) -> None:
    sql = "INSERT INTO api_keys VALUES (:id, :key_hash, :request, NULL)"
    await tx.execute(sql, id=key.id, key_hash=key.key_hash, request=to_text(key.request))


async def load(tx: Transaction) -> list[StoredKey]:
    rows = await tx.fetch("SELECT id, digest, request, revoked_at FROM api_keys ORDER BY id DESC")
    return [StoredKey(row[0], row[1], decoder(KeyRequest).decode(row[2]), row[3]) for row in rows]


async def revoke(tx: Transaction, key_id: str, now: int) -> None:
    sql = "UPDATE api_keys SET revoked_at = :now WHERE id = :id AND revoked_at IS NULL"
    await tx.execute(sql, id=key_id, now=now)


async def record(tx: Transaction, entry: AuditEntry) -> None:
    await tx.execute("INSERT INTO audit_log VALUES (:id, :entry)", id=entry.id, entry=to_text(entry))


async def newest_entries(tx: Transaction, before: str, limit: int) -> list[AuditEntry]:
    sql = "SELECT entry FROM audit_log WHERE id < :before ORDER BY id DESC LIMIT :limit"
    return list(map(decoder(AuditEntry).decode, await tx.column(sql, before=before, limit=limit)))
