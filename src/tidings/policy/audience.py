"""Decides whether a user's attributes pass a campaign's `where` tests."""

from collections.abc import Callable, Mapping
from typing import Any

from tidings.model.features.campaigns import OneOf, Scalar


def matcher(where: Mapping[str, Scalar | OneOf]) -> Callable[[Mapping[str, Any]], bool]:
    """Returns a function that tells whether attributes pass all the tests.

    A missing attribute equals null, and a list passes if one of its items does.
    """
    tests = {
        name: {_comparable(value) for value in (test.values if isinstance(test, OneOf) else [test])}
        for name, test in where.items()
    }

    def matches(attributes: Mapping[str, Any]) -> bool:
        for name, allowed in tests.items():
            value = attributes.get(name)
            if allowed.isdisjoint(map(_comparable, value if isinstance(value, list) else (value,))):
                return False
        return True

    return matches


def _comparable(value: object) -> object:
    if isinstance(value, bool):
        return (value,)  # Python holds True equal to 1; JSON does not.
    return () if isinstance(value, dict | list) else value
