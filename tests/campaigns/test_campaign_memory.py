"""A campaign's excluded ids are in memory only while it is being sent."""

import gc
import tracemalloc

import pytest
from support.node import eventually

from tidings.engine.core import cache

IDS = 10_000
ONE_CAMPAIGN_BYTES = IDS * 60


@pytest.fixture
async def held(node):
    """Gives the bytes that were allocated since the test began, and are still in use."""
    await node.add_users(100)
    await node.campaign(channels=["push"])
    await node.run()
    tracemalloc.start()

    def held():
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    yield held
    tracemalloc.stop()


async def start_many(node, **fields):
    audience = {"all": True, "exclude": {"user_ids": [f"gone-{i}" for i in range(IDS)]}}
    ids = [await node.campaign(audience=audience, channels=["push"], **fields) for _ in range(6)]
    await node.run()
    node["push"].calls.clear()
    node["push"].sent.clear()
    return ids


async def test_finished_campaigns_release_them_and_a_list_leaves_them_out(node, held):
    ids = await start_many(node)
    listed = (await node.tidings.campaigns.list({"limit": 6})).items
    assert held() < 2 * ONE_CAMPAIGN_BYTES
    assert {(each.status, each.excluded_users) for each in listed} == {("finished", IDS)}
    assert not listed[0].audience.exclude.user_ids
    assert len((await node.tidings.campaigns.get(ids[0])).audience.exclude.user_ids) == IDS


async def test_so_do_campaigns_that_another_node_has_canceled(node, start, held, monkeypatch):
    monkeypatch.setattr(cache, "IDLE_SECONDS", 0.05)
    await start_many(node, rate="1/s")
    await (await start()).tidings.notifications.cancel_matching({"template": "sale"})
    await eventually(lambda: held() < 3 * ONE_CAMPAIGN_BYTES)
