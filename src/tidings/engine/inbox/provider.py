"""The provider of the `inbox` channel, which writes to the database.

Claims overlap, on one node and between nodes, so a user's later item can get here before an earlier one. It
then waits for that one, which keeps the inbox in the order in which its items fell due.
"""

import asyncio
import time
from collections.abc import Collection, Sequence

from msgspec import Struct

from tidings.config import Config
from tidings.engine.batcher import Batcher
from tidings.model.category import Priority
from tidings.model.channels import INBOX
from tidings.model.codec import to_text
from tidings.model.errors import UnavailableError
from tidings.model.ids import SUBMISSION_LENGTH
from tidings.model.limits import DATA_BYTES
from tidings.model.message import Failure, Fault, Message, Outcome, Sent
from tidings.providers.base import Provider, ProviderSettings, Surroundings
from tidings.store import inbox
from tidings.store.database import Database, Transaction
from tidings.store.inbox import Item, Pending

_TOO_LARGE = Failure(Fault.REJECTED, "An inbox item may be at most 64 KB.")
_NO_OWNER = Failure(Fault.BAD_ADDRESS, "There is no such user, or the delivery was canceled.")

_PATIENCE_SECONDS = 2
"""The earlier item may be with a node that has died."""
_PAUSE_SECONDS = 0.01


class _Entry(Struct, gc=False):
    message: Message
    content: str
    may_wait: bool


class InboxProvider(Provider[ProviderSettings]):
    route = INBOX.name
    drops_repeats = True

    def __init__(self, config: Config, surroundings: Surroundings, db: Database) -> None:
        keepable = [name for name, category in config.categories.items() if not category.sensitive]
        super().__init__(INBOX.name, ProviderSettings(concurrency=200, categories=keepable), surroundings)
        self._urgent: Batcher[_Entry, Outcome | None] = Batcher(lambda batch: db.write(self._store, batch))
        self._bulk: Batcher[_Entry, Outcome | None] = Batcher(lambda batch: db.chore(self._store, batch))

    async def send(self, message: Message) -> Outcome:
        content = to_text(message.content)
        if len(content.encode()) > DATA_BYTES:
            return _TOO_LARGE
        batcher = self._urgent if message.priority.urgent else self._bulk
        entry = _Entry(message, content, message.priority is not Priority.CRITICAL)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        try:
            while (outcome := await batcher.submit(entry, 1 + len(content) // 4096)) is None:
                await asyncio.sleep(_PAUSE_SECONDS)
                entry.may_wait = time.monotonic() < deadline
        except UnavailableError as error:
            return Failure(Fault.TRANSIENT, error.detail)
        return outcome

    async def _store(self, tx: Transaction, entries: list[_Entry]) -> list[Outcome | None]:
        """None for an entry that must wait for an earlier one."""
        by_id = {entry.message.id: entry for entry in entries}
        owners = await inbox.lock_owners(tx, [*by_id])
        boxes = await inbox.lock_boxes(tx, set(owners.values()), create=True)
        stored = {item.id for item in await inbox.load(tx, by_id.keys())}
        new = [each for each in by_id if each in owners and each not in stored]
        # A campaign's notification has a longer id.
        numbers = {
            owners[each] for each in new if len(by_id[each].message.notification_id) == SUBMISSION_LENGTH
        }
        line = await inbox.on_their_way(tx, numbers) if numbers else []
        waiting = _behind_others(line, by_id.keys(), {each for each in new if by_id[each].may_wait})
        places = {pending.id: place for place, pending in enumerate(line)}

        now, items = self.surroundings.clock.now(), []
        for each in sorted(new, key=lambda each: places.get(each, len(places))):
            if each not in waiting:
                box, entry = boxes[owners[each]], by_id[each]
                box.version += 1
                box.unread += 1
                place = (box.user_number, box.version, box.version, box.all_read)
                items.append(Item(each, *place, 0, now, entry.message.category, entry.content))
                stored.add(each)
        await inbox.insert(tx, items)
        await inbox.save_boxes(tx, boxes.values())
        ids = [entry.message.id for entry in entries]
        return [Sent() if each in stored else None if each in waiting else _NO_OWNER for each in ids]


def _behind_others(line: Sequence[Pending], at_hand: Collection[str], patient: Collection[str]) -> set[str]:
    """Those of `patient` that come after an item of their user which is not being stored now."""
    waiting: set[str] = set()
    # For each user, the most urgent priority that has to wait.
    blocked_from: dict[int, int] = {}
    for pending in line:
        blocked = blocked_from.get(pending.user_number, len(Priority))
        if pending.id in patient and pending.priority >= blocked:
            waiting.add(pending.id)
        elif pending.id not in at_hand:
            # One that is not claimed yet may stand behind a backlog, and must not hold up more urgent work.
            holds_up = Priority.CRITICAL if pending.state == "sending" else pending.priority
            blocked_from[pending.user_number] = min(blocked, holds_up)
    return waiting
