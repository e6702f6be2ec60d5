"""Rewrites an expression so that each value passes a guard before it is used.

The engine has accepted the source already. Whatever this does not know is refused, never copied. Names
that start with two underscores belong to the rewritten source, so a template cannot rebind what it calls.
"""

import inspect
from collections.abc import Callable, Collection
from functools import cache
from typing import NoReturn, TypeVar

from msgspec import Struct

from tidings.model.errors import suggest
from tidings.templates import filters
from tidings.templates.syntax import SourceError, Tag
from tidings.templates.user_reads import UserPath, UserReads

T = TypeVar("T")

_signature = cache(inspect.signature)

CONSTANTS = {"true", "false", "none", "True", "False", "None"}
FUNCTIONS = ("range", "dict", "namespace")
_PYTHON_ATTRIBUTES = {*dir(dict), *dir(list)}
_COMPARISONS = {"==": "use", "!=": "use", "in": "use", "<": "need", "<=": "need", ">": "need", ">=": "need"}
_ARITHMETIC = (("+", "-"), ("~",), ("*", "/", "//", "%"), ("**",))
"""From the loosest to the tightest."""
_OPERATIONS = {"+": "add", "~": "concatenate", "*": "multiply"}
_INPUT_GUARDS = {"default": "peek", "d": "peek"} | dict.fromkeys(("length", "count", "first"), "present")
_ENDS_TEST = {"", "and", "or", "else", "if", "is", "in", "not"}


class Site(Struct, frozen=True, gc=False):
    line: int
    source: str
    user_path: UserPath | None = None
    """What this value reads of the recipient, if anything."""
    tag_user_path: UserPath | None = None
    """Likewise for its whole tag."""


class Expression(Struct, gc=False):
    code: str
    """Can always be followed by a filter."""
    source: str
    unguarded: bool = False
    """A short literal, or a namespace, which would not survive a trip through Python."""
    user_path: UserPath | None = None


Arguments = list[tuple[str, Expression]]
"""The name is empty for a positional one."""


class ExpressionRewriter:
    def __init__(self, source: str) -> None:
        self.sites: list[Site] = []
        self.variables: set[str] = set()
        self.locals: list[set[str]] = []
        self.macro_calls: list[Site] = []
        self.user_reads = UserReads()
        self._source = source
        self._tag = Tag("print", 1, [])
        self._next = 0

    def start(self, tag: Tag) -> None:
        self._tag, self._next = tag, 0
        self.user_reads.start(tag, is_shadowed=any("user" in names for names in self.locals))

    def refuse(self, problem: str) -> NoReturn:
        raise SourceError(self._tag.line, problem)

    def ahead(self, skip: int = 0) -> str:
        tokens = self._tag.tokens
        return tokens[self._next + skip].text if self._next + skip < len(tokens) else ""

    def take(self) -> str:
        if not (text := self.ahead()):
            self.refuse("this tag ends too early.")
        if text.startswith("__"):
            self.refuse(f"{text:.60} is not allowed: no name may start with two underscores.")
        self._next += 1
        return text

    def accept(self, text: str) -> bool:
        return self.ahead() == text and bool(self.take())

    def expect(self, text: str) -> None:
        if not (self.accept(text) if text else not self.ahead()):
            self.refuse(f"{self.ahead()!r:.60} is not supported here.")

    def site(self, value: Expression) -> int:
        self.sites.append(Site(self._tag.line, value.source, value.user_path, self.user_reads.in_tag))
        return len(self.sites) - 1

    def guarded(self, value: Expression, guard: str) -> str:
        return value.code if value.unguarded else f"{value.code}|__{guard}({self.site(value)})"

    def expression(self) -> Expression:
        start = self._next
        value = self.logic()
        while self.accept("if"):
            condition = self.guarded(self.logic(), "peek")
            otherwise = self.expression().code if self.accept("else") else "''"
            value = self._made(f"({value.code} if {condition} else {otherwise})", start)
        return value

    def logic(self) -> Expression:
        """`and`, `or` and `not` keep their order, so the engine applies their precedence."""
        start = self._next
        parts = []
        while True:
            while self.accept("not"):
                parts.append("not")
            value = self._comparison()
            if not parts and self.ahead() not in ("and", "or"):
                return value
            parts.append(self.guarded(value, "peek"))
            if self.ahead() not in ("and", "or"):
                return self._made(f"({' '.join(parts)})", start)
            parts.append(self.take())

    def _made(self, code: str, start: int, *, unguarded: bool = False) -> Expression:
        first, last = self._tag.tokens[start].start, self._tag.tokens[self._next - 1].end
        user_path = self.user_reads.between(start, self._next)
        return Expression(code, self._source[first : min(last, first + 80)], unguarded, user_path)

    def _comparison(self) -> Expression:
        start = self._next
        value = self._arithmetic(0)
        code = ""
        while self.ahead() in _COMPARISONS or (self.ahead(), self.ahead(1)) == ("not", "in"):
            negation = "not " if self.accept("not") else ""
            guard = _COMPARISONS[operator := self.take()]
            code = code or self.guarded(value, guard)
            right = self.guarded(self._arithmetic(0), guard)
            code += f" {negation}{operator} " + (f"{right}|__default([])" if operator == "in" else right)
        return self._made(f"({code})", start) if code else value

    def _arithmetic(self, level: int) -> Expression:
        if level == len(_ARITHMETIC):
            return self._filtered()
        start = self._next
        value = self._arithmetic(level + 1)
        while self.ahead() in _ARITHMETIC[level]:
            operator = self.take()
            left, operand = self.guarded(value, "need"), self._arithmetic(level + 1)
            # Even a literal passes a guard here, so that a failure is reported on this line.
            right = f"{operand.code}|__need({self.site(operand)})"
            operation = _OPERATIONS.get(operator)
            code = f"{left}|__{operation}({right})" if operation else f"({left} {operator} {right})"
            value = self._made(code, start)
        return value

    def _filtered(self) -> Expression:
        start = self._next
        value = self._signed()
        while self.ahead() in ("|", "is"):
            if self.take() == "|":
                code = self._filter(value, self.take(), self.arguments() if self.accept("(") else [])
            else:
                code = self._test(value)
            value = self._made(code, start)
        return value

    def _signed(self) -> Expression:
        start = self._next
        if self.accept("-"):
            return self._made(f"(-({self.guarded(self._signed(), 'need')}))", start)
        value = self._primary()
        while self.ahead() in (".", "[", "("):
            if self.ahead() == "(":
                self.refuse("only macros, range, dict and namespace can be called.")
            code = self._attribute(value) if self.take() == "." else self._subscript(value)
            value = self._made(code, start)
        return value

    def _primary(self) -> Expression:
        start = self._next
        token = self.take()
        if token[0] in "'\"":
            while self.ahead()[:1] in ("'", '"'):
                token += " " + self.take()
            return self._made(token, start, unguarded=len(token) <= 100)
        if token[0].isdigit() or token in CONSTANTS:
            return self._made(token, start, unguarded=token.lower() != "none")
        if token == "(":
            inner = self._items(")", self.expression)
            if len(inner) == 1 and self._tag.tokens[self._next - 2].text != ",":
                return inner[0]
            return self._made(f"[{', '.join(self.guarded(each, 'use') for each in inner)}]", start)
        if token == "[":
            return self._made(f"[{', '.join(self._items(']', self._element))}]", start)
        if token == "{":
            return self._made(f"({{{', '.join(self._items('}', self._entry))}}})", start)
        if not token.isidentifier():
            self.refuse(f"{token!r:.60} is not supported here.")
        if self.accept("("):
            return self._made(self._call(token), start, unguarded=token == "namespace")
        if not any(token in names for names in self.locals):
            self.variables.add(token)
        return self._made(renamed(token), start)

    def _items(self, closing: str, read: Callable[[], T]) -> list[T]:
        items = []
        while not self.accept(closing):
            items.append(read())
            if self.ahead() != closing:
                self.expect(",")
        return items

    def _element(self) -> str:
        return self.guarded(self.expression(), "use")

    def _entry(self) -> str:
        key = self.guarded(self.expression(), "need")
        self.expect(":")
        return f"{key}: {self._element()}"

    def _argument(self) -> tuple[str, Expression]:
        name = self.take() if self.ahead(1) == "=" else ""
        self.accept("=")
        return name, self.expression()

    def arguments(self) -> Arguments:
        return self._items(")", self._argument)

    def _passed(self, arguments: Arguments, guard: str) -> str:
        return _listed([(name, self.guarded(value, guard)) for name, value in arguments])

    def _call(self, name: str) -> str:
        if name == "namespace":
            return f"namespace({self._passed(self.arguments(), 'use')})"
        if name in FUNCTIONS:
            return f"__{name}({self._passed(self.arguments(), 'need' if name == 'range' else 'use')})"
        self.macro_calls.append(Site(self._tag.line, name))
        return (
            f"__macro_{name}({self._passed([(renamed(key), each) for key, each in self.arguments()], 'use')})"
        )

    def _attribute(self, value: Expression) -> str:
        name = self.take()
        if self.accept("("):
            return self._method(value, name)
        if name in _PYTHON_ATTRIBUTES and value.code != "loop":
            return f"{self.guarded(value, 'peek')}|__item('{name}')"
        if name.isdigit():
            return f"{self.guarded(value, 'peek')}|__item({name})"
        # A lookup straight after a filter would be read as part of the filter's name.
        return f"({value.code}).{name}" if value.code.endswith(")") else f"{value.code}.{name}"

    def _method(self, value: Expression, name: str) -> str:
        if value.code == "loop" and name in ("cycle", "changed"):
            return f"loop.{name}({self._passed(self.arguments(), 'use')})"
        if name in filters.METHODS_AS_FILTERS:
            return self._filter(value, filters.METHODS_AS_FILTERS[name], self.arguments())
        self._check_name("method", name, {*filters.METHODS, *filters.METHODS_AS_FILTERS})
        subject = self.guarded(value, "present" if name == "get" else "need")
        return f"{subject}|__{name}({self._passed(self.arguments(), 'use')})"

    def _subscript(self, value: Expression) -> str:
        bounds = []
        while True:
            bounds.append("none" if self.ahead() in (":", "]") else self._element())
            if not self.accept(":"):
                break
        self.expect("]")
        if len(bounds) == 1:
            return f"{self.guarded(value, 'peek')}|__item({bounds[0]})"
        return f"{self.guarded(value, 'present')}|__slice({', '.join(bounds)})"

    def _filter(self, value: Expression, name: str, arguments: Arguments) -> str:
        self._check_name("filter", name, filters.FILTERS)
        if name in filters.OWN_FILTERS:
            self._check_signature(name, arguments)
            passed = self._passed(arguments, "use" if name in ("default", "d") else "need")
            return f"{value.code}|__{_INPUT_GUARDS.get(name, 'need')}({self.site(value)})|__{name}({passed})"
        site = self.site(value)
        subject = f"{value.code}|__{'measured' if arguments else _INPUT_GUARDS.get(name, 'need')}({site})"
        positional = [argument.code.strip("'\"") for keyword, argument in arguments if not keyword]
        if name == "map" and positional:
            self._check_name("filter for map", positional[0], filters.MAPPABLE_FILTERS)
            subject += f"|__without_nulls({site})"
        elif len(positional) > filters.TEST_POSITIONS.get(name, len(positional)):
            self._check_name(
                "test", positional[filters.TEST_POSITIONS[name]], {*filters.TESTS, *_COMPARISONS}
            )
        passed = _listed(
            [(key, f"{self.guarded(each, 'need')}|__per_item({site})") for key, each in arguments]
        )
        return f"{subject}|{name}({passed})"

    def _test(self, value: Expression) -> str:
        negation = "not " if self.accept("not") else ""
        self._check_name("test", name := self.take(), filters.TESTS)
        arguments: Arguments = []
        if self.accept("("):
            arguments = self.arguments()
        elif self.ahead() not in _ENDS_TEST and (self.ahead()[0].isalnum() or self.ahead()[0] in "'\"[_"):
            arguments = [("", self._signed())]
        subject = self.guarded(value, "use" if arguments else "peek")
        return f"({subject} is {negation}{name}({self._passed(arguments, 'use')}))"

    def _check_name(self, kind: str, name: str, known: Collection[str]) -> None:
        if name not in known:
            self.refuse(f"unknown {kind} {name!r:.60}. {suggest(name, known)}")

    def _check_signature(self, name: str, arguments: Arguments) -> None:
        signature = _signature(filters.OWN_FILTERS[name])
        try:
            signature.bind(
                None, *[0 for key, _ in arguments if not key], **{key: 0 for key, _ in arguments if key}
            )
        except TypeError as error:
            takes = ", ".join(list(signature.parameters)[1:]) or "none"
            self.refuse(f"wrong arguments for the filter {name}: {error}. It takes: {takes}.")


def _listed(arguments: list[tuple[str, str]]) -> str:
    return ", ".join(f"{name}={code}" if name else code for name, code in arguments)


def renamed(variable: str) -> str:
    """Keeps a variable from hiding the one function that is called by the engine's own name."""
    return "__namespace" if variable == "namespace" else variable
