"""Whose fault is it? Runs the `REPLIES` of each vendors/<type>.py through its adapter, over a socket."""

from importlib import import_module
from pathlib import Path

import pytest
from support.http_server import Response

from tidings.model.message import Sent, scope_of
from tidings.providers.registry import BUILT_IN

VENDORS = {
    path.stem: import_module(f"providers.vendors.{path.stem}")
    for path in sorted(Path(__file__).with_name("vendors").glob("[!_]*.py"))
}
ROWS = [
    pytest.param(vendor, row, id=f"{name}-{position}")
    for name, vendor in VENDORS.items()
    for position, row in enumerate(getattr(vendor, "REPLIES", ()))
]


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_type_has_replies(name):
    assert VENDORS[name].REPLIES


@pytest.mark.parametrize(("vendor", "row"), ROWS)
async def test_a_reply_blames_the_right_party_and_is_kept(vendor, row, tmp_path):
    outcome = await getattr(vendor, "VENDOR", vendor).outcome_of(row, tmp_path)

    if row.fault is None:
        assert isinstance(outcome, Sent), row.answer
        return
    assert not isinstance(outcome, Sent), row.answer
    assert (outcome.fault, scope_of(outcome), outcome.retry_after_ms) == (row.fault, row.scope, row.wait_ms)
    if row.quoted is not None:
        assert row.quoted in outcome.detail
    elif isinstance(row.answer, Response):
        assert row.answer.body.decode() in outcome.detail
