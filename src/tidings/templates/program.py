"""Compiles one string of a template, and runs it."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import Any

import minijinja

from tidings.model.errors import LimitError, TemplateError, suggest
from tidings.model.limits import OUTPUT_BYTES
from tidings.model.user import Profile
from tidings.templates import filters
from tidings.templates.expressions import CONSTANTS, Site, renamed
from tidings.templates.guards import GUARDS, running
from tidings.templates.scope import (
    SLOT_START,
    TOO_LARGE,
    TOO_MUCH_WORK,
    Escape,
    MissingError,
    RenderError,
    Scope,
)
from tidings.templates.statements import Rewriter
from tidings.templates.syntax import SourceError, Tag, scan
from tidings.templates.user_reads import UserPath

_FUEL = 500_000
_ELIFS = 300
_SCRIPTS = 5000
"""The most strings with logic in one template. The engine keeps about 10 KB for each, however short."""
_START = Site(1, "a value", ())
_WRONG_TYPE = "does not suit what is done with it here. Check its type, and the filter's arguments."


class ExpressionError(TemplateError):
    """One expression failed to render. `user_path` is what it read of the recipient, or None."""

    def __init__(self, field: str, detail: str, user_path: UserPath | None) -> None:
        super().__init__(field, detail)
        self.user_path = user_path


class Program:
    """A compiled string. `field` is its path in the document."""

    variables: frozenset[str]
    reads_output = False

    def __init__(self, field: str, escape: Escape | None) -> None:
        self.field = field
        self._escape = escape

    def render(self, scope: Scope) -> str:
        raise NotImplementedError

    def _failure(self, error: Exception, site: Site, scope: Scope) -> TemplateError:
        # The text of any other exception may quote a value.
        problem = str(error) if isinstance(error, RenderError) else _WRONG_TYPE
        if isinstance(error, MissingError):
            problem = _missing(site.source, scope)
        elif isinstance(error, minijinja.TemplateError) and _is_exhaustion(error):
            problem = TOO_MUCH_WORK
        if problem in (TOO_LARGE, TOO_MUCH_WORK):
            return TemplateError(self.field, f"line {site.line}: {problem}")
        # A missing value fails at its own site. An operation on two values fails at the later one's.
        user_path = site.user_path
        if user_path is None and not isinstance(error, MissingError):
            user_path = site.tag_user_path
        return ExpressionError(self.field, f"line {site.line}: {site.source} {problem}", user_path)


def _is_exhaustion(error: minijinja.TemplateError) -> bool:
    # Endless recursion has the same kind as a wrong type, so only its wording shows it. With other wording
    # the render still fails, with a less exact explanation. See tests/test_dependencies.py.
    return error.kind == "OutOfFuel" or "recursion limit" in (error.detail or "")


def _missing(source: str, scope: Scope) -> str:
    if source.partition(".")[0] != "user":
        return "is missing or null. Send it in data, or use |default(...) or {% if %}."
    if scope.profile is None:
        return "is missing: this notification has no user. Give a user_id, or use |default(...)."
    return "is missing or null. Set it on the user, or use |default(...) or {% if %}."


class _Substitution(Program):
    """Renders a string that has only text and `{{ a.b }}`, as most have, with no engine and no guards.

    Without this, campaigns are 12% slower on SQLite and 7% on PostgreSQL, and single sends 13 and 14%.
    """

    def __init__(self, field: str, escape: Escape | None, pieces: Iterable[str | Tag]) -> None:
        super().__init__(field, escape)
        texts: list[list[str]] = [[]]
        tags = []
        for piece in pieces:
            if isinstance(piece, str):
                texts[-1].append(piece)
            else:
                tags.append(piece)
                texts.append([])
        self._head, *tails = map("".join, texts)
        self._length = len(self._head) + sum(map(len, tails))
        self._parts = [self._part(tag, tail) for tag, tail in zip(tags, tails, strict=True)]
        self.variables = frozenset(tag.words[0] for tag in tags)

    @staticmethod
    def _part(tag: Tag, tail: str) -> tuple[bool, str, list[str], str, Site]:
        path = tag.words[::2]
        of_user = path[0] == "user" and len(path) > 1
        site = Site(tag.line, ".".join(path), tuple(path[1:]) if path[0] == "user" else None)
        return of_user, path[of_user], path[of_user + 1 :], tail, site

    def render(self, scope: Scope) -> str:
        output = [self._head]
        length = self._length
        site = _START
        try:
            for of_user, name, keys, tail, site in self._parts:  # noqa: B007
                value: Any = getattr(scope.profile, name, None) if of_user else scope.variable(name)
                for key in keys:
                    value = value.get(key) if isinstance(value, dict) else None
                if type(value) is not str or self._escape:
                    value = scope.printed(value, self._escape)
                length += len(value)
                if length > OUTPUT_BYTES:
                    break
                output += value, tail
            scope.count_output(length)
        except (RenderError, TypeError) as error:
            raise self._failure(error, site, scope) from None
        return "".join(output)


class _Script(Program):
    def __init__(
        self, field: str, escape: Escape | None, rewritten: Rewriter, run: Callable[..., str]
    ) -> None:
        super().__init__(field, escape)
        self.variables = frozenset(rewritten.variables)
        self.reads_output = rewritten.reads_output
        self._names = [(renamed(name), name) for name in self.variables]
        self._sites = [*rewritten.sites, _START]
        self._run = run

    def render(self, scope: Scope) -> str:
        running.scope, running.escape, running.site, running.lengths = scope, self._escape, -1, {}
        # Absent names are passed as null too, or `{{ range }}` would find the engine's function.
        variables = {alias: scope.variable(name) for alias, name in self._names}
        try:
            output = self._run(**variables)
            scope.count_output(len(output))
        except Exception as error:
            raise self._failure(error, self._sites[running.site], scope) from None
        finally:
            del running.scope
        return output


class Compiler:
    """Compiles the strings of one template. They share an engine, since each engine takes about 30 KB."""

    def __init__(self) -> None:
        self._engine: minijinja.Environment | None = None
        self._scripts = 0

    def compile(self, source: str, field: str, escape: Escape | None, *, is_layout: bool = False) -> Program:
        try:
            pieces = list(scan(source))
            if is_layout:
                pieces = [_without_needless_safe(piece) for piece in pieces]
            tags = [piece for piece in pieces if isinstance(piece, Tag)]
            _check_user_fields(tags)
            program: Program
            if all(map(_prints_a_path, tags)):
                program = _Substitution(field, escape, pieces)
            else:
                _check_syntax(source, tags)
                program = self._script(field, escape, Rewriter(source, pieces, is_layout=is_layout))
        except SourceError as error:
            raise TemplateError(field, str(error)) from None
        except (RecursionError, minijinja.TemplateError):
            raise TemplateError(
                field, "an expression is nested too deeply. Split it with {% set %}."
            ) from None
        if is_layout and not any(tag.kind == "print" and "content" in tag.words for tag in tags):
            raise TemplateError(field, "never prints the email. Add {{ content }} where it belongs.")
        program.reads_output |= SLOT_START in source
        return program

    def _script(self, field: str, escape: Escape | None, rewritten: Rewriter) -> _Script:
        self._engine = self._engine or _new_engine()
        self._scripts += 1
        if self._scripts > _SCRIPTS:
            problem = f"a template may use filters or logic in at most {_SCRIPTS:,} strings. Split it."
            raise LimitError(field, "template_size", problem)
        # The suffix makes the engine mark a macro's output as markup. The guards do the escaping itself.
        name = f"{self._scripts}.html"
        self._engine.add_template(name, rewritten.code)
        return _Script(field, escape, rewritten, partial(self._engine.render_template, name))


def _new_engine() -> minijinja.Environment:
    engine = minijinja.Environment(
        debug=False,
        fuel=_FUEL,
        undefined_behavior="chainable",
        pycompat=False,
        tests=filters.OWN_TESTS,
        globals={"__range": filters.range_, "__dict": dict},
    )
    for name, function in (GUARDS | filters.OWN_FILTERS | filters.OPERATIONS).items():
        engine.add_filter(f"__{name}", function)
    return engine


def _without_needless_safe(piece: str | Tag) -> str | Tag:
    if isinstance(piece, Tag) and piece.words == ["content", "|", "safe"]:
        return Tag(piece.kind, piece.line, piece.tokens[:1])
    return piece


def _prints_a_path(tag: Tag) -> bool:
    words = tag.words
    return (
        tag.kind == "print"
        and len(words) % 2 == 1
        and words[0] not in (*CONSTANTS, "not")
        and all(word == "." for word in words[1::2])
        and all(word.isidentifier() and not word.startswith("__") for word in words[::2])
    )


def _check_user_fields(tags: list[Tag]) -> None:
    """Refuses to print a field that no user has, unless the template has a `user` of its own."""
    statements = (pairwise([*tag.words, ""]) for tag in tags if tag.kind == "statement")
    if any(word == "user" and following != "." for pairs in statements for word, following in pairs):
        return
    for tag in filter(_prints_a_path, tags):
        name, field, *_ = [*tag.words[::2], "id"]
        if name == "user" and field not in Profile.__struct_fields__:
            hint = suggest(field, Profile.__struct_fields__)
            raise SourceError(
                tag.line, f"a user has no {field!r:.60}. {hint} Your own fields are under user.attributes."
            )


def _check_syntax(source: str, tags: list[Tag]) -> None:
    # The engine's parser recurses once for each, with no limit of its own, and would overflow the stack.
    branches = [tag for tag in tags if tag.words[:1] == ["elif"]]
    if len(branches) > _ELIFS:
        raise SourceError(branches[_ELIFS].line, f"more than {_ELIFS} elif. Look the value up in an object.")
    try:
        minijinja.Environment(debug=False).add_template("check", source)
    except minijinja.TemplateError as error:
        hint = ""
        # All syntax errors have one kind. Other wording only loses the hint. See tests/test_dependencies.py.
        if "end of input" in (error.detail or ""):
            hint = " Close each block: {% if %} with {% endif %}, {% for %} with {% endfor %}."
        raise SourceError(error.line or 1, f"syntax error: {error.detail or error.kind}.{hint}") from None
