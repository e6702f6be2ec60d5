import pytest
from support.node import TEMPLATES

from tidings.model.errors import TidingsError


async def test_a_sample_has_the_limits_of_data(node):
    with pytest.raises(TidingsError, match="64 KB") as refusal:
        await node.tidings.templates.put("big", TEMPLATES["order"] | {"sample": {"what": "x" * 70_000}})
    assert refusal.value.field == "sample"
