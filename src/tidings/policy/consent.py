"""Decides whether a user has opted out, or has yet to opt in."""

from collections.abc import Mapping

from tidings.model.category import MARKETING, Category
from tidings.model.user import ANY, Choice, Choices, choice_key


def refusal(name: str, category: Category, channel: str, own: Choices, by_address: Choices) -> str | None:
    """Returns `opted_out`, `no_consent`, or None if category `name` may be sent on `channel`.

    `by_address` is what any holder of the address has chosen. Outside marketing, only an opt-out from this
    very category counts there.
    """
    if category.required or not (own or by_address or category.opt_in):
        return None
    if by_address and not category.marketing:
        by_address = {key: each for key, each in by_address.items() if key.partition("/")[0] == name}
    choices = merged(own, by_address) if by_address else own
    whole_channel = choices.get(choice_key(ANY, channel))
    if whole_channel and not whole_channel.allowed:
        return "opted_out"

    narrow_to_wide = [choice_key(name, channel)]
    if not category.essential:
        narrow_to_wide.append(choice_key(name, ANY))
    if category.marketing and name != MARKETING:
        narrow_to_wide += [choice_key(MARKETING, channel), choice_key(MARKETING, ANY)]
    # An opt-out lasts until the user changes it. They can still opt in to a part of it: after leaving all
    # marketing, they can ask for offers by email.
    opted_in_at = -1
    for choice in filter(None, map(choices.get, narrow_to_wide)):
        if choice.allowed:
            opted_in_at = max(opted_in_at, choice.at)
        elif choice.at > opted_in_at:
            return "opted_out"

    if category.opt_in is True:
        consents = [choice_key(name, channel), choice_key(name, ANY)]
    elif category.opt_in and channel in category.opt_in:
        consents = [choice_key(name, channel)]
    else:
        return None
    return None if any(key in own and own[key].allowed for key in consents) else "no_consent"


def merged(old: Choices, new: Choices) -> Choices:
    """Returns the later record of each choice. At the same instant, an opt-out wins."""
    result = dict(old)
    for key, choice in new.items():
        if key not in old or _rank(choice) > _rank(old[key]):
            result[key] = choice
    return result


def marketing_opt_outs(choices: Choices, categories: Mapping[str, Category]) -> Choices:
    """Returns the opt-outs that stay with an address after its user has gone."""
    names = {ANY} | {name for name, category in categories.items() if category.marketing}
    return {key: c for key, c in choices.items() if not c.allowed and key.partition("/")[0] in names}


def _rank(choice: Choice) -> tuple[int, bool]:
    return choice.at, not choice.allowed
