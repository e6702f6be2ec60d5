"""Acts on the unsubscribe and preferences links in messages.

A link acts for the address that it was sent to. An unsubscribe link can only switch off its own category. A
preferences link shows and changes a user's choices while that address is theirs; otherwise it can only switch
off marketing.
"""

from collections.abc import Mapping
from functools import reduce

from msgspec import Struct
from msgspec.structs import replace

from tidings.engine.consent import queries as consent_queries
from tidings.engine.consent.links import PREFERENCES, UNSUBSCRIBE, LinkClaims
from tidings.engine.consent.opt_outs import OptOutRequest, opt_out
from tidings.engine.consent.service import Change
from tidings.engine.core.wiring import Core
from tidings.engine.users import queries as user_queries
from tidings.engine.users.loaded import LoadedUsers
from tidings.model.category import MARKETING
from tidings.model.channels.specs import channel_named
from tidings.model.errors import TidingsError
from tidings.model.user import ANY, Choices, User, choice_key
from tidings.policy.consent import merged, refusal
from tidings.store.database import Transaction

_PAGE = "preference_page"


class Subscription(Struct, frozen=True):
    """What an unsubscribe link switches off."""

    category: str
    channel: str | None
    """The link's channel, if the category can be switched off only by channel."""
    optional: bool
    """False if the link can switch off nothing."""
    address_only: bool = False
    """True if the link was used and counted only for the address, not for the user whom it names."""


class Switch(Struct, frozen=True):
    """One yes or no on the preference page."""

    category: str
    """The category's name, or `ANY` for a whole channel."""
    channel: str
    on: bool

    @property
    def key(self) -> str:
        return choice_key(self.category, self.channel)


class UnsubscribeLinks:
    """Verifies a link's token, and shows or changes what the link allows."""

    def __init__(self, core: Core) -> None:
        self._core = core

    def subscription(self, token: str) -> Subscription:
        return self._subscription(self._claims(UNSUBSCRIBE, token))

    async def unsubscribe(self, token: str) -> Subscription:
        claims = self._claims(UNSUBSCRIBE, token)
        subscription = self._subscription(claims)
        if subscription.optional:
            key = choice_key(subscription.category, subscription.channel or ANY)
            numbers = await self._core.db.write(self._opt_out, claims, key, "unsubscribe_link")
            return replace(subscription, address_only=claims.user_number not in numbers)
        return subscription

    async def switches(self, token: str) -> list[Switch]:
        """Returns the switches of the preference page, or none if the link speaks for no user."""
        return await self._core.db.read(self._read, self._claims(PREFERENCES, token))

    async def choose(self, token: str, answers: Mapping[str, bool]) -> None:
        """Saves the answers, given by each switch's key. It ignores keys that the page does not offer."""
        await self._core.db.write(self._choose, self._claims(PREFERENCES, token), answers)

    async def leave_marketing(self, token: str) -> None:
        claims = self._claims(PREFERENCES, token)
        await self._core.db.write(self._opt_out, claims, choice_key(MARKETING, ANY), _PAGE)

    def _claims(self, purpose: str, token: str) -> LinkClaims:
        claims = self._core.hasher.verified(purpose, token, LinkClaims)
        if claims is None:
            raise TidingsError("not_found", "This link is not valid.", status=404)
        return claims

    def _subscription(self, claims: LinkClaims) -> Subscription:
        rules = self._core.config.rules_of(claims.category)
        # A message about no user is a one-off, such as an invitation, so only marketing can be left.
        optional = rules.marketing or not (rules.required or claims.user_number is None)
        return Subscription(claims.category, claims.channel if rules.essential else None, optional)

    async def _opt_out(self, tx: Transaction, claims: LinkClaims, key: str, source: str) -> set[int]:
        request = OptOutRequest(
            key, source, claims.user_number, channel_named(claims.channel), claims.address_key
        )
        return await opt_out(tx, self._core, [request], self._core.clock.now())

    async def _read(self, tx: Transaction, claims: LinkClaims) -> list[Switch]:
        user = await self._holder(tx, claims)
        return self._switches(user, await self._by_address(tx, user)) if user else []

    async def _choose(self, tx: Transaction, claims: LinkClaims, given: Mapping[str, bool]) -> None:
        await user_queries.lock(tx)
        if (user := await self._holder(tx, claims)) is None:
            return
        now, by_address = self._core.clock.now(), await self._by_address(tx, user)
        before = {switch.key: switch.on for switch in self._switches(user, by_address)}
        answers = {key: on for key, on in given.items() if key in before}
        # A yes to `marketing` would also revive the categories under it, which the user left switched off.
        changed = Change(user.profile.id, answers, _PAGE).applied(user, now)
        revived = {s.key: False for s in self._switches(changed, by_address) if s.on and not before[s.key]}
        loaded = await LoadedUsers.lock(tx, self._core, [user.profile.id])
        loaded.put(Change(user.profile.id, revived | answers, _PAGE).applied(user, now))
        await loaded.save()

    async def _holder(self, tx: Transaction, claims: LinkClaims) -> User | None:
        """Returns the link's user, unless the message went to an address that is not theirs now."""
        for user in await user_queries.by_number(
            tx, [] if claims.user_number is None else [claims.user_number]
        ):
            if claims.address_key in self._keys(user, claims.channel):
                return user
        return None

    def _keys(self, user: User, name: str) -> list[int]:
        channel = channel_named(name)
        return [self._core.hasher.address_key(channel, each.address) for each in channel.destinations(user)]

    async def _by_address(self, tx: Transaction, user: User) -> dict[str, Choices]:
        """Returns the opt-outs on the user's addresses, for each channel on which they can be reached."""
        keys = {name: self._keys(user, name) for name in sorted(self._core.routing.channels)}
        stored = await consent_queries.opt_outs(tx, [key for each in keys.values() for key in each])
        return {
            name: reduce(merged, [stored.get(key, {}) for key in each]) for name, each in keys.items() if each
        }

    def _switches(self, user: User, by_address: dict[str, Choices]) -> list[Switch]:
        """Builds the switches. A category's switch shows its own state, even if its channel is off."""
        core, own = self._core, user.preferences.choices
        by_category = [
            Switch(name, channel, not refusal(name, rules, channel, _narrow(own), _narrow(opt_outs)))
            for name, rules in core.config.categories.items()
            for channel, opt_outs in by_address.items()
            if not rules.required and core.routing.routes(channel, name)
        ]
        whole = []
        for channel in sorted({switch.channel for switch in by_category}):
            choice = merged(own, by_address[channel]).get(choice_key(ANY, channel))
            whole.append(Switch(ANY, channel, choice is None or choice.allowed))
        return by_category + whole


def _narrow(choices: Choices) -> Choices:
    """Leaves out the choices that are about a whole channel."""
    return {key: choice for key, choice in choices.items() if not key.startswith(ANY)}
