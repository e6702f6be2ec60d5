"""The users that one transaction reads and changes. Saving it keeps all that depends on them in step."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Self

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from tidings.engine.context import Context
from tidings.engine.retiming import retime
from tidings.engine.same_number import same_number_keys
from tidings.model.channels import EMAIL, PUSH, SMS, channel_named, phone_numbers_of
from tidings.model.codec import to_json
from tidings.model.errors import NotFoundError
from tidings.model.limits import check_data
from tidings.model.user import Device, OptOut, Profile, User, UserPatch
from tidings.policy import consent, devices
from tidings.store import addresses, former_addresses, users
from tidings.store.database import Transaction

_PLAIN_FIELDS = ("name", "email", "phone", "timezone", "locale")
_UNUSED_NUMBERS = 2**62
"""A new user who is only previewed is numbered from here, so that no other's records count as theirs."""


class Roster:
    """Users are never changed in place: a write makes a new one, which counts once it is `put`."""

    def __init__(self, tx: Transaction, context: Context, found: dict[str, User]) -> None:
        self._tx = tx
        self._context = context
        self._stored = dict(found)
        self.users = found
        self._holders = {device.token: each for each, user in found.items() for device in user.devices}
        self._last_number = self._stored_last_number = _UNUSED_NUMBERS

    @classmethod
    async def read(
        cls,
        tx: Transaction,
        context: Context,
        ids: Collection[str],
        tokens: Iterable[str] = (),
        address_keys: Iterable[int] = (),
    ) -> Self:
        """The users with these ids, and those who hold these push tokens or addresses. It cannot be saved."""
        keys = {*address_keys, *(context.hasher.address_key(PUSH, token) for token in tokens)}
        holders = {user.profile.id: user for user in await users.holding(tx, keys)}
        return cls(tx, context, holders | await users.by_id(tx, ids))

    @classmethod
    async def lock(
        cls,
        tx: Transaction,
        context: Context,
        ids: Collection[str],
        tokens: Iterable[str] = (),
        address_keys: Iterable[int] = (),
    ) -> Self:
        """Like `read`, for saving."""
        await users.lock(tx)
        roster = await cls.read(tx, context, ids, tokens, address_keys)
        roster._last_number = roster._stored_last_number = await users.last_number(tx)
        return roster

    def existing(self, user_id: str) -> User:
        if user_id not in self.users:
            raise NotFoundError("user", user_id)
        return self.users[user_id]

    def patched(self, patch: UserPatch, now: int, *, whole: bool = False) -> User:
        """A checked patch applied to its user, or to a new one. `whole` drops the fields that it lacks."""
        user_id = str(patch.id)
        user = self.users.get(user_id) or User(self._last_number + 1, Profile(user_id))
        profile = Profile(user_id) if whole else replace(user.profile)
        for name in _PLAIN_FIELDS:
            if (value := getattr(patch, name)) is not UNSET:
                setattr(profile, name, value)
        profile.attributes = _merged(profile.attributes, patch.attributes)
        profile.addresses = _merged(profile.addresses, patch.addresses)
        if patch.attributes and user.profile.attributes:
            check_data(profile.attributes, "attributes")
        user = replace(user, profile=profile)
        if patch.devices is UNSET:
            return user
        listed = {device.token for device in patch.devices or ()}
        # A dead token is remembered, so that an old record cannot bring it back.
        user.devices = [device for device in user.devices if device.token in listed or device.disabled_at]
        return self.with_devices(user, patch.devices or (), now)

    def with_devices(self, user: User, registrations: Iterable[Device], now: int) -> User:
        own = {device.token: device for device in user.devices}
        for registration in registrations:
            device = devices.stamped(registration, now)
            known = own.get(device.token) or self.device(device.token)
            if known is None or not devices.is_stale(device, known):
                own[device.token] = device
        return replace(user, devices=devices.within_limit(list(own.values())))

    def device(self, token: str) -> Device | None:
        holder = self.holder(token)
        return next((device for device in holder.devices if device.token == token), None) if holder else None

    def holder(self, token: str) -> User | None:
        return self.users[self._holders[token]] if token in self._holders else None

    def put(self, user: User) -> None:
        user_id = user.profile.id
        for device in user.devices:
            former = self.holder(device.token)
            if former and former.profile.id != user_id:
                remaining = [each for each in former.devices if each.token != device.token]
                self.users[former.profile.id] = replace(former, devices=remaining)
            self._holders[device.token] = user_id
        self.users[user_id] = user
        self._last_number = max(self._last_number, user.number)

    async def save(self) -> None:
        tx, stored = self._tx, self._stored
        pairs = ((stored.get(each), user) for each, user in self.users.items())
        if not (changes := [(was, user) for was, user in pairs if differs(was, user)]):
            return
        self._stored = dict(self.users)
        await users.save(tx, [user for _, user in changes])
        if self._last_number != self._stored_last_number:
            await users.set_last_number(tx, self._last_number)
        before = {(key, was.number) for was, _ in changes if was for key in self._indexed_keys(was)}
        after = {(key, user.number) for _, user in changes for key in self._indexed_keys(user)}
        at = self._context.ids.next(self._context.clock.now())
        if lost := before - after:
            same_number: dict[int, list[int]] = {}
            for was, _ in changes:
                same_number |= same_number_keys(self._context.hasher, was.profile) if was else {}
            await former_addresses.add(tx, lost, at, same_number)
        await users.index_addresses(tx, gained=after - before, lost=lost, at=at)
        await self._keep_opt_outs_by_address([user for _, user in changes if user.preferences.choices])
        if self._context.opt_out_followers and (opt_outs := _new_opt_outs(changes)):
            for follower in self._context.opt_out_followers:
                await follower(tx, opt_outs)
        if moved := [user for was, user in changes if was and _local_time(was) != _local_time(user)]:
            await retime(tx, self._context, moved)

    async def delete(self, user: User) -> None:
        lost = [(key, user.number) for key in self._indexed_keys(user)]
        await users.index_addresses(self._tx, gained=(), lost=lost)
        await former_addresses.remove(self._tx, user.number)
        await users.delete(self._tx, user.number)

    def address_keys(self, user: User) -> list[int]:
        """Of all but the devices, which change hands too easily to carry a person's choices."""
        return list(keys_by_channel(self._context, user.profile).values())

    def _indexed_keys(self, user: User) -> list[int]:
        key = self._context.hasher.address_key
        return self.address_keys(user) + [key(PUSH, device.token) for device in user.devices]

    async def _keep_opt_outs_by_address(self, choosers: list[User]) -> None:
        holders = [(key, user) for user in choosers for key in self.address_keys(user)]
        stored = await addresses.opt_outs(self._tx, {key for key, _ in holders})
        changed = {}
        for key, user in holders:
            merged = consent.merged(stored.get(key, {}), user.preferences.choices)
            opt_outs = consent.marketing_opt_outs(merged, self._context.config.categories)
            # What a link switched off for the address alone lasts until a user who holds it says yes.
            opt_outs |= {name: merged[name] for name in stored.get(key, ()) if not merged[name].allowed}
            if opt_outs != stored.get(key, {}):
                stored[key] = changed[key] = opt_outs
        if changed:
            await addresses.save_opt_outs(self._tx, changed)


def keys_by_channel(context: Context, holder: Profile | UserPatch) -> dict[str, int]:
    """The key of each address but the devices', email first."""
    key, keys = context.hasher.address_key, {}
    if holder.email:
        keys[EMAIL.name] = key(EMAIL, holder.email)
    if holder.phone:
        keys[SMS.name] = key(SMS, holder.phone)
    if holder.addresses:
        keys |= {name: key(channel_named(name), each) for name, each in holder.addresses.items() if each}
    return keys


def differs(was: User | None, user: User) -> bool:
    if was is None or was != user:
        return True
    # To Python, 1 equals true.
    return was is not user and to_json(was.profile.attributes) != to_json(user.profile.attributes)


def tokens_in(patches: Iterable[UserPatch]) -> list[str]:
    return [device.token for patch in patches for device in patch.devices or ()]


def _merged(old: dict[str, Any], changes: Mapping[str, Any] | UnsetType | None) -> dict[str, Any]:
    if changes is UNSET:
        return old
    if changes is None:
        return {}
    return {name: value for name, value in {**old, **changes}.items() if value is not None}


def _local_time(user: User) -> object:
    """What decides when it is quiet for the user. Without a zone, that of their number counts."""
    return user.profile.timezone or phone_numbers_of(user), user.preferences.quiet_hours


def _new_opt_outs(changes: list[tuple[User | None, User]]) -> list[OptOut]:
    opt_outs = []
    for was, user in changes:
        before = was.preferences.choices if was else {}
        for key, choice in user.preferences.choices.items():
            if not choice.allowed and (key not in before or before[key].allowed):
                opt_outs.append(OptOut(user.profile.id, key, choice))
    return opt_outs
