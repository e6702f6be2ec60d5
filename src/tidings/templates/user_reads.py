"""Follows, while a string is compiled, which expressions read the recipient.

That tells an error that only some users would get from one that all would.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from tidings.model.limits import DATA_DEPTH
from tidings.templates.syntax import Tag

UserPath = tuple[str, ...]
"""The keys under `user`: `("attributes", "plan")` for `user.attributes.plan`. Empty if they are unknown."""


class UserReads:
    def __init__(self) -> None:
        self._derived: dict[str, UserPath] = {}
        """The template's own names that were given a value of the recipient's."""
        self._positions: list[int] = []
        self._paths: list[UserPath] = []

    def start(self, tag: Tag, *, is_shadowed: bool) -> None:
        """`is_shadowed` says that `user` is a loop's or a macro's own name here."""
        words = ["", *tag.words, ""]
        self._positions, self._paths = [], []
        for position, (before, word, after) in enumerate(zip(words, words[1:], words[2:], strict=False)):
            root = () if word == "user" and not is_shadowed else self._derived.get(word)
            if root is not None and before not in (".", "|") and after != "=":
                self._positions.append(position)
                self._paths.append((root + _keys(words, position + 2))[:DATA_DEPTH])

    def bind(self, names: Iterable[str], path: UserPath | None) -> None:
        if path is not None:
            self._derived |= {name: path for name in names if name.isidentifier()}

    @property
    def in_tag(self) -> UserPath | None:
        return self._paths[0] if self._paths else None

    def between(self, start: int, end: int) -> UserPath | None:
        """Returns the first of the recipient's values that these tokens of the tag read."""
        index = bisect_left(self._positions, start)
        return self._paths[index] if index < len(self._paths) and self._positions[index] < end else None


def _keys(words: Sequence[str], position: int) -> UserPath:
    """Returns the keys that follow a name, as `.key` or `['key']`. A method is not a key."""
    keys = []
    while True:
        match words[position : position + 3]:
            case [".", key, following] if following != "(":
                keys.append(key)
                position += 2
            case ["[", key, "]"] if key[0] in "'\"":
                keys.append(key[1:-1])
                position += 3
            case _:
                return tuple(keys)
