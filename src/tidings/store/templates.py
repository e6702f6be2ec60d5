"""Templates, their versions, and layouts."""

from collections.abc import Collection

from msgspec import Struct

from tidings.model.codec import decoder, to_text
from tidings.model.template import Layout
from tidings.store.database import Transaction


class StoredTemplate(Struct):
    id: str
    version: int
    document: str
    layouts: str
    created_at: int


async def current_versions(tx: Transaction, ids: Collection[str]) -> dict[str, int]:
    return await tx.mapping("SELECT id, version FROM templates WHERE id = ANY(:ids)", ids=list(ids))


async def load(tx: Transaction, template_id: str, version: int) -> StoredTemplate | None:
    sql = "SELECT * FROM template_versions WHERE id = :id AND version = :version"
    row = await tx.row(sql, id=template_id, version=version)
    return StoredTemplate(*row) if row else None


async def current_after(tx: Transaction, template_id: str, limit: int) -> list[StoredTemplate]:
    sql = """
        SELECT v.* FROM templates t JOIN template_versions v ON v.id = t.id AND v.version = t.version
        WHERE t.id > :id ORDER BY t.id LIMIT :limit
    """
    return [StoredTemplate(*row) for row in await tx.fetch(sql, id=template_id, limit=limit)]


async def current_with_layouts(tx: Transaction) -> list[str]:
    return await tx.column("""
        SELECT t.id FROM templates t JOIN template_versions v ON v.id = t.id AND v.version = t.version
        WHERE v.layouts <> '{}'
    """)


async def versions_before(
    tx: Transaction, template_id: str, version: int, limit: int
) -> list[StoredTemplate]:
    sql = """
        SELECT * FROM template_versions
        WHERE id = :id AND version < :version ORDER BY version DESC LIMIT :limit
    """
    return [StoredTemplate(*row) for row in await tx.fetch(sql, id=template_id, version=version, limit=limit)]


async def add_version(tx: Transaction, template_id: str, document: str, layouts: str, now: int) -> int:
    latest = await tx.value("SELECT max(version) FROM template_versions WHERE id = :id", id=template_id)
    version = int(latest or 0) + 1
    await tx.execute(
        "INSERT INTO template_versions VALUES (:id, :version, :document, :layouts, :now)",
        id=template_id,
        version=version,
        document=document,
        layouts=layouts,
        now=now,
    )
    await tx.execute(
        """
        INSERT INTO templates VALUES (:id, :version)
        ON CONFLICT (id) DO UPDATE SET version = excluded.version
        """,
        id=template_id,
        version=version,
    )
    return version


async def delete(tx: Transaction, template_id: str) -> bool:
    """Its versions stay, for the notifications that were accepted with them."""
    return await tx.execute("DELETE FROM templates WHERE id = :id", id=template_id) > 0


async def layouts(tx: Transaction, ids: Collection[str]) -> dict[str, Layout]:
    rows = await tx.fetch("SELECT id, document FROM layouts WHERE id = ANY(:ids) ORDER BY id", ids=list(ids))
    return {layout_id: decoder(Layout).decode(document) for layout_id, document in rows}


async def put_layout(tx: Transaction, layout_id: str, layout: Layout) -> None:
    await tx.execute(
        """
        INSERT INTO layouts VALUES (:id, :document)
        ON CONFLICT (id) DO UPDATE SET document = excluded.document
        """,
        id=layout_id,
        document=to_text(layout),
    )
