"""An email's HTML and text: its layout, and the text part when the template has none.

Parsing HTML for each recipient would cost more than all the rest of sending. So the HTML is rendered with
numbered slots in place of the recipient's values. That outline is the same for most recipients: it is
turned into text once, and the values are then put into both.
"""

import html
import re
from collections.abc import Sequence
from functools import lru_cache

from tidings.model.errors import InvalidError, TemplateError
from tidings.model.limits import OUTPUT_BYTES
from tidings.model.template import Content, Layout
from tidings.templates.plain_text import html_to_text
from tidings.templates.program import Compiler, Program
from tidings.templates.scope import SLOT_END, SLOT_START, TOO_LARGE, Safe, Scope

_SLOT = re.compile(f"{SLOT_START}([0-9]{{1,7}}){SLOT_END}")
_OUTLINES_KEPT = 16


class Frame:
    """A compiled layout."""

    def __init__(self, layout: Layout, at: str, compiler: Compiler) -> None:
        if layout.html is None and layout.text is None:
            raise InvalidError(f"{at}html", "a layout needs html, text or both.")
        self.html = self.text = None
        if layout.html is not None:
            self.html = compiler.compile(layout.html, f"{at}html", html.escape, is_layout=True)
        if layout.text is not None:
            self.text = compiler.compile(layout.text, f"{at}text", None, is_layout=True)


class Bodies:
    def __init__(self, html: Program | None, text: Program | None, frame: Frame | None) -> None:
        self._html, self._text = html, text
        self._html_frame = frame.html if frame and html else None
        self._text_frame = frame.text if frame else None
        own = [program for program in (html, text) if program]
        frames = [program for program in (self._html_frame, self._text_frame) if program]
        self.variables = frozenset().union(
            *(program.variables for program in own), *(program.variables - {"content"} for program in frames)
        )
        self._uses_slots = not any(program.reads_output for program in own + frames)
        self._outline = lru_cache(_OUTLINES_KEPT)(_outline)

    def render_into(self, content: Content, scope: Scope) -> None:
        if self._text:
            text = self._text.render(scope)
            if self._html:
                content["html"] = _framed(self._html.render(scope), self._html_frame, scope)
        else:
            assert self._html is not None
            content["html"], text = self._html_and_text(self._html, scope)
        content["text"] = _framed(text, self._text_frame, scope)

    def _html_and_text(self, program: Program, scope: Scope) -> tuple[str, str]:
        slots: dict[str, str] | None = {} if self._uses_slots else None
        scope.slots = slots
        inner = program.render(scope)
        whole = _framed(inner, self._html_frame, scope)
        scope.slots = None
        # A layout with a text part frames the text itself; otherwise its HTML belongs in the text too.
        source = inner if self._text_frame else whole
        if slots is None:
            text = html_to_text(source)
            scope.output += len(text)
            return whole, text
        html_outline, text_outline = self._outline(whole, source)
        escaped = [html.escape(value) for value in slots]
        return _filled(html_outline, escaped, program, scope), _filled(
            text_outline, list(slots), program, scope
        )


def _framed(body: str, frame: Program | None, scope: Scope) -> str:
    if frame is None:
        return body
    extra = scope.extra
    scope.extra = {**(extra or {}), "content": Safe(body)}
    scope.output -= len(body)
    framed = frame.render(scope)
    scope.extra = extra
    return framed


_Outline = tuple[list[str], list[int]]
"""An outline's pieces, of which every second is a slot, and those slots' numbers."""


def _outline(whole: str, source: str) -> tuple[_Outline, _Outline]:
    html_pieces, text_pieces = _SLOT.split(whole), _SLOT.split(html_to_text(source))
    return (html_pieces, list(map(int, html_pieces[1::2]))), (text_pieces, list(map(int, text_pieces[1::2])))


def _filled(outline: _Outline, values: Sequence[str], program: Program, scope: Scope) -> str:
    pieces = outline[0].copy()
    pieces[1::2] = [values[slot] if slot < len(values) else "" for slot in outline[1]]
    length = sum(map(len, pieces))
    if length > OUTPUT_BYTES:
        raise TemplateError(program.field, TOO_LARGE)
    scope.output += length
    return "".join(pieces)
