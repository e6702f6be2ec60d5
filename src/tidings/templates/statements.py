"""Rewrites a whole template into the guarded source that the engine runs."""

from collections.abc import Iterable

from tidings.model.errors import suggest
from tidings.templates.expressions import FUNCTIONS, ExpressionRewriter, renamed
from tidings.templates.syntax import SourceError, Tag

_BARE = {"else", "endif", "endset", "endwith", "break", "continue"}
_FREE_TEXT = 16
"""Text this short is bounded well enough by the engine's fuel."""


class Rewriter(ExpressionRewriter):
    def __init__(self, source: str, pieces: Iterable[str | Tag], *, is_layout: bool) -> None:
        super().__init__(source)
        self._is_layout = is_layout
        self._mentions_user = "user" in source
        self.reads_output = False
        """Something that was printed may be looked at again, so a slot cannot stand in for a value."""
        self._macros: set[str] = set()
        self.code = "".join(
            self._text(each) if isinstance(each, str) else self._any_tag(each) for each in pieces
        )
        for call in self.macro_calls:
            if call.source not in self._macros:
                hint = suggest(call.source, {*self._macros, *FUNCTIONS})
                raise SourceError(call.line, f"unknown function {call.source!r:.60}. {hint}")

    def _text(self, text: str) -> str:
        repeats = self.locals and len(text) > _FREE_TEXT
        return text and (_spending(len(text)) if repeats else "") + f"{{% raw %}}{text}{{% endraw %}}"

    def _any_tag(self, tag: Tag) -> str:
        if self._is_layout and tag.words != ["content"]:
            self.reads_output |= "content" in tag.words
        self.start(tag)
        calls = len(self.macro_calls)
        code = self._print() if tag.kind == "print" else self._statement(self.take())
        self.expect("")
        if len(self.macro_calls) > calls + _is_one_call(tag):
            self.reads_output = True
        return code

    def _print(self) -> str:
        value = self.expression()
        return f"{{{{ {value.code}|__show({self.site(value)})|safe }}}}"

    def _statement(self, word: str) -> str:
        rest = ""
        if word in ("if", "elif"):
            rest = self.guarded(self.expression(), "peek")
        elif word == "for":
            rest = self._for()
        elif word == "set":
            rest = self._assignment()
        elif word == "with":
            assignments = []
            while self.ahead():
                assignments.append(self._assignment())
                self.accept(",")
            rest = ", ".join(assignments)
        elif word == "macro":
            return f"{{% macro {self._macro()} %}}{_spending(0)}"
        elif word in ("endfor", "endmacro"):
            self.locals.pop()
        elif word not in _BARE:
            self.refuse(f"{{% {word} %}} is not supported. Use if, for, set, with, macro, raw or a layout.")
        return f"{{% {word} {rest} %}}"

    def _target(self, ending: str) -> list[str]:
        words: list[str] = []
        while self.ahead() not in (ending, ""):
            words.append(self.take() if words[-1:] == ["."] else renamed(self.take()))
            if not (words[-1].isidentifier() or words[-1] in "(),."):
                self.refuse(f"{words[-1]!r:.60} is not supported here.")
        return words

    def _for(self) -> str:
        target = self._target("in")
        self.expect("in")
        items = self.logic()
        code = f"{' '.join(target)} in {items.code}|__each({self.site(items)})"
        self.locals.append({*target, "loop"})
        self.user_reads.bind(target, items.user_path)
        return f"{code} if {self.guarded(self.expression(), 'peek')}" if self.accept("if") else code

    def _assignment(self) -> str:
        target = " ".join(names := self._target("="))
        self.user_reads.bind(names, self.user_reads.in_tag)
        if not self.accept("="):
            self.reads_output = True
            self._bind_to_anything(names)
            return target
        values = [self.guarded(self.expression(), "use")]
        while "," in target and self.accept(","):
            values.append(self.guarded(self.expression(), "use"))
        return f"{target} = {', '.join(values)}"

    def _macro(self) -> str:
        self._macros.add(name := self.take())
        self.expect("(")
        names, parameters = set(), []
        while not self.accept(")"):
            names.add(parameter := renamed(self.take()))
            parameters.append(
                f"{parameter}={self.guarded(self.expression(), 'use')}" if self.accept("=") else parameter
            )
            self.accept(",")
        self.locals.append(names)
        self._bind_to_anything([name, *names])
        return f"__macro_{name}({', '.join(parameters)})"

    def _bind_to_anything(self, names: list[str]) -> None:
        """For names whose values come from other tags, and so perhaps from the recipient."""
        self.user_reads.bind(names, () if self._mentions_user else None)


def _spending(units: int) -> str:
    return f"{{{{ {units}|__spend }}}}"


def _is_one_call(tag: Tag) -> bool:
    """Whether the tag is `{{ name(...) }}` and nothing more."""
    words = tag.words
    if tag.kind != "print" or words[1:2] != ["("] or words[0] in (*FUNCTIONS, "not", "(", "[", "-"):
        return False
    depth = 0
    for word in words[1:-1]:
        depth += (word == "(") - (word == ")")
        if depth == 0:
            return False
    return True
