"""Compiles templates, picks a locale and renders."""

from tidings.templates.compiled import CompiledTemplate, check_layout, layouts_used
from tidings.templates.program import ExpressionError

__all__ = ["CompiledTemplate", "ExpressionError", "check_layout", "layouts_used"]
