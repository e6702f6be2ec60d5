"""Tells whether a node is using a database that is about to be migrated.

On PostgreSQL a connection proves nothing, since a pooler keeps it after its node has stopped. Nor does a row
in `nodes`, since a killed worker leaves it behind. So this watches both for a sign of life.
"""

import asyncio
import time

from tidings.store.database import Transaction

_POLL_SECONDS = 0.1
_WORKER_SILENCE_SECONDS = 3
_NODE_SILENCE_SECONDS = 12
"""A node is never silent this long: whatever its role, it asks for the time every ten seconds."""

# A node that has yet to find the schema current has another `application_name`.
_CONNECTIONS = """
    SELECT pid, state_change FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = 'tidings' AND pid <> pg_backend_pid()
"""
_BEATS = "SELECT id, beats FROM nodes"


async def any_running(tx: Transaction) -> bool:
    if tx.dialect == "sqlite":
        return tx.sees_worker()
    began = time.monotonic()
    connections, beats = await tx.mapping(_CONNECTIONS), await tx.mapping(_BEATS)
    used: set[int] = set()
    while connections or beats:
        if time.monotonic() - began > (_NODE_SILENCE_SECONDS if connections else _WORKER_SILENCE_SECONDS):
            break
        await asyncio.sleep(_POLL_SECONDS)
        await tx.run_script("SELECT pg_stat_clear_snapshot()")
        earlier_connections, earlier_beats = connections, beats
        connections, beats = await tx.mapping(_CONNECTIONS), await tx.mapping(_BEATS)
        # Use counts only at the next poll: a pooler uses a connection just before renaming it for another.
        if used & connections.keys() or beats.items() - earlier_beats.items():
            return True
        used = {pid for pid, _ in connections.items() - earlier_connections.items()}
    return None in connections.values()  # PostgreSQL hides what another role's connection does.
