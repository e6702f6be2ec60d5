"""Decides whose notifications and campaigns a caller may steer, such as by canceling or replacing them."""

from tidings.model.caller import Caller
from tidings.model.errors import TidingsError
from tidings.store.lookup import Search


def may_steer(caller: Caller, team: str, category: str) -> bool:
    own = caller.may("admin") or team == caller.team
    return own and (caller.categories is None or category in caller.categories)


def require_steering(caller: Caller, team: str, category: str) -> None:
    if not may_steer(caller, team, category):
        caller.require_category(category)
        detail = "Another team sent this. Use one of its keys, or a key with the scope 'admin'."
        raise TidingsError("forbidden", detail, status=403)


def confine(search: Search, caller: Caller) -> None:
    """Narrows a search to what `may_steer` allows the caller."""
    search.team = None if caller.may("admin") else caller.team
    search.categories = None if caller.categories is None else sorted(caller.categories)
