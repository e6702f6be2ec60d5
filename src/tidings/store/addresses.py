"""What is on record about addresses, whoever holds them: blocks and marketing opt-outs."""

from collections.abc import Collection, Mapping

from tidings.model.codec import decoder, to_text
from tidings.model.user import Choices
from tidings.policy.gate import Standing
from tidings.store.blocks import read_times, stopped_senders
from tidings.store.database import Transaction

_choices = decoder(Choices).decode


def standing_from(reason: str | None, opt_outs: str | None, stops: str | None = None) -> Standing:
    senders = stopped_senders(reason, read_times(stops)) or []
    return Standing(bool(reason) and not senders, _choices(opt_outs) if opt_outs else {}, frozenset(senders))


async def standings(tx: Transaction, keys: Collection[int]) -> dict[int, Standing]:
    """Only for the addresses that have something on record."""
    rows = await tx.fetch(
        """
        SELECT r.address_key, b.reason, o.choices, b.stops FROM unnest(:keys) AS r(address_key bigint)
        LEFT JOIN blocks b ON b.address_key = r.address_key
        LEFT JOIN address_opt_outs o ON o.address_key = r.address_key
        WHERE b.reason IS NOT NULL OR o.choices IS NOT NULL
        """,
        keys=[(key,) for key in keys],
    )
    return {key: standing_from(*record) for key, *record in rows}


async def known(tx: Transaction, keys: Collection[int]) -> set[int]:
    """Those that a user holds, or that a delivery without a user is addressed to."""
    sql = """
        SELECT r.address_key FROM unnest(:keys) AS r(address_key bigint) WHERE coalesce(
            (SELECT 1 FROM user_addresses u WHERE u.address_key = r.address_key LIMIT 1),
            (SELECT 1 FROM queue q WHERE q.address_key = r.address_key AND q.user_number IS NULL LIMIT 1),
            (SELECT 1 FROM history h WHERE h.address_key = r.address_key AND h.user_number IS NULL
                ORDER BY h.address_key, h.id LIMIT 1)
        ) = 1
    """
    return set(await tx.column(sql, keys=[(key,) for key in keys]))


async def opt_outs(tx: Transaction, keys: Collection[int]) -> dict[int, Choices]:
    if not keys:
        return {}
    sql = "SELECT address_key, choices FROM address_opt_outs WHERE address_key = ANY(:keys)"
    return {key: _choices(choices) for key, choices in await tx.fetch(sql, keys=list(keys))}


async def save_opt_outs(tx: Transaction, by_key: Mapping[int, Choices]) -> None:
    await tx.execute("DELETE FROM address_opt_outs WHERE address_key = ANY(:keys)", keys=list(by_key))
    await tx.execute(
        "INSERT INTO address_opt_outs SELECT * FROM unnest(:rows) AS r(address_key bigint, choices text)",
        rows=[(key, to_text(choices)) for key, choices in by_key.items() if choices],
    )
