"""Users and their devices."""

from collections.abc import Sequence
from typing import Any

from msgspec import UNSET
from msgspec.structs import asdict, replace

from tidings.engine.batcher import Batcher
from tidings.engine.bulk import in_chunks
from tidings.engine.context import Context
from tidings.engine.erasure import delete_user, erase_address
from tidings.engine.exporting import export_address, export_user
from tidings.engine.roster import Roster, tokens_in
from tidings.engine.traces import keys_on_channels
from tidings.engine.user_checks import checked_address, checked_device, checked_patch
from tidings.model.channels import CHANNELS
from tidings.model.codec import Given, parsed
from tidings.model.errors import InvalidError, TidingsError
from tidings.model.limits import check_id
from tidings.model.recipient import Recipient
from tidings.model.user import Device, User, UserPatch
from tidings.model.views import UserSaved, UserView
from tidings.store.database import Transaction


class Users:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._writes: Batcher[tuple[UserPatch, bool], User] = Batcher(
            lambda writes: context.db.write(self._write, writes)
        )

    async def put(self, user_id: str | int, user: Given[UserPatch]) -> UserView:
        """Creates the user or replaces the profile. Preferences stay, and so do devices unless given."""
        return view_of(await self._writes.submit((self._checked(user_id, user), True)))

    async def patch(self, user_id: str | int, user: Given[UserPatch]) -> UserView:
        """Creates the user or changes the given fields. None removes one."""
        return view_of(await self._writes.submit((self._checked(user_id, user), False)))

    async def batch(self, users: Sequence[Given[UserPatch]]) -> list[UserSaved | TidingsError]:
        """Patches or creates up to 1,000, each with its `id`."""
        return await in_chunks(
            users,
            "users",
            lambda user: checked_patch(self._context, parsed(user, UserPatch)),
            lambda patches: self._context.db.chore(self._patch_all, patches),
        )

    async def get(self, user_id: str | int) -> UserView:
        user_id = check_id(user_id, "id")
        roster = await self._context.db.read(Roster.read, self._context, [user_id])
        return view_of(roster.existing(user_id))

    async def delete(self, user_id: str | int) -> None:
        """Cancels what waits for them and erases what is held. Hashed opt-outs and blocks stay."""
        await delete_user(self._context, check_id(user_id, "id"))

    async def export(self, user_id: str | int) -> dict[str, Any]:
        """All that is held on them, as JSON values. The data of sensitive categories is left out."""
        return await export_user(self._context, check_id(user_id, "id"))

    async def erase_address(self, recipient: Given[Recipient]) -> None:
        """Like `delete`, for a recipient who has no user."""
        await erase_address(self._context, self._addresses(recipient))

    async def export_address(self, recipient: Given[Recipient]) -> dict[str, Any]:
        """Like `export`, for a recipient who has no user."""
        return await export_address(self._context, list(self._addresses(recipient)))

    async def add_device(self, user_id: str | int, device: Given[Device]) -> UserView:
        """Adds it or refreshes its `last_seen`, and takes it from whoever had it."""
        checked = checked_device(parsed(device, Device), "token")
        return view_of(await self._context.db.write(self._add_device, check_id(user_id, "id"), checked))

    async def remove_device(self, user_id: str | int, device: Given[Device]) -> UserView:
        token = checked_device(parsed(device, Device), "token").token
        return view_of(await self._context.db.write(self._remove_device, check_id(user_id, "id"), token))

    def _addresses(self, given: Given[Recipient]) -> dict[int, str]:
        context, recipient = self._context, parsed(given, Recipient)
        channel = context.routing.channel(recipient.channel, "channel")
        address = checked_address(context, channel, recipient.address, "address")
        # One phone number takes both texts and WhatsApp messages.
        phones = [name for name, each in CHANNELS.items() if each.uses_phone_numbers]
        names = phones if channel.uses_phone_numbers else [channel.name]
        found: dict[int, str] = {}
        for text in (address, *channel.other_spellings(address)):
            found |= keys_on_channels(context, text, names)
        return found

    def _checked(self, user_id: str | int, user: Given[UserPatch]) -> UserPatch:
        patch = parsed(user, UserPatch)
        if patch.id is not UNSET and str(patch.id) != str(user_id):
            raise InvalidError("id", "differs from the id in the path. Leave it out.")
        return checked_patch(self._context, replace(patch, id=user_id))

    async def _patch_all(self, tx: Transaction, patches: list[UserPatch]) -> list[UserSaved | TidingsError]:
        roster = await self._lock(tx, patches)
        known = set(roster.users)
        results: list[UserSaved | TidingsError] = []
        for each in await self._apply(roster, [(patch, False) for patch in patches]):
            if isinstance(each, User):
                results.append(UserSaved(each.profile.id, created=each.profile.id not in known))
                known.add(each.profile.id)
            else:
                results.append(each)
        return results

    async def _write(
        self, tx: Transaction, writes: list[tuple[UserPatch, bool]]
    ) -> list[User | TidingsError]:
        return await self._apply(await self._lock(tx, [patch for patch, _ in writes]), writes)

    async def _lock(self, tx: Transaction, patches: list[UserPatch]) -> Roster:
        return await Roster.lock(tx, self._context, {str(each.id) for each in patches}, tokens_in(patches))

    async def _apply(self, roster: Roster, writes: list[tuple[UserPatch, bool]]) -> list[User | TidingsError]:
        now = self._context.clock.now()
        results: list[User | TidingsError] = []
        for patch, whole in writes:
            try:
                roster.put(user := roster.patched(patch, now, whole=whole))
                results.append(user)
            except TidingsError as refusal:
                results.append(refusal)
        await roster.save()
        return results

    async def _add_device(self, tx: Transaction, user_id: str, device: Device) -> User:
        roster = await Roster.lock(tx, self._context, [user_id], [device.token])
        roster.put(user := roster.with_devices(roster.existing(user_id), [device], self._context.clock.now()))
        await roster.save()
        return user

    async def _remove_device(self, tx: Transaction, user_id: str, token: str) -> User:
        roster = await Roster.lock(tx, self._context, [user_id])
        user = roster.existing(user_id)
        roster.put(user := replace(user, devices=[each for each in user.devices if each.token != token]))
        await roster.save()
        return user


def view_of(user: User) -> UserView:
    return UserView(**asdict(user.profile), devices=[each for each in user.devices if not each.disabled_at])
