"""The pytest fixtures. pytest loads this in every run, so the rest is imported only when a test asks."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from tidings.testing import Kit


@pytest.fixture
def tidings_config() -> Any:
    """The kit's config. Override it to return your tidings.toml's path, or a mapping of the same shape."""
    return None


@pytest.fixture
def tidings_kit(tidings_config: Any) -> Iterator["Kit"]:
    """A real embedded Tidings with captured messages, a clock to move and providers that can fail."""
    from tidings.testing import Kit

    with Kit(tidings_config) as kit:
        yield kit
