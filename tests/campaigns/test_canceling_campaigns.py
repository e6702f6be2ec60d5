"""A cancel by filter also covers the users whom a campaign has yet to get to."""

import pytest

from tidings.model.caller import Caller

USERS = 300
TOMORROW = "2027-01-15T12:00:00Z"


@pytest.fixture
async def node(node):
    await node.add_users(USERS - 1)
    return node


async def running(node, **fields):
    campaign_id = await node.campaign(**{"rate": "10/s", "channels": ["email", "push"]} | fields)
    await node.run()
    return campaign_id


async def finish(node, campaign_id):
    """Its status, and how many it has sent by email and by push."""
    if (await node.tidings.campaigns.get(campaign_id)).status not in ("canceled", "finished"):
        await node.tidings.campaigns.update(campaign_id, {"rate": None})
    await node.run(days=2)
    status = (await node.tidings.campaigns.get(campaign_id)).status
    return status, len(node["email"].sent), len(node["push"].sent)


@pytest.mark.parametrize("field", ["campaign_id", "template", "idempotency_key", "status", "since"])
async def test_a_filter_that_covers_a_campaign_cancels_it(node, field):
    http, campaign_id = await node.http(), await running(node, idempotency_key="k")
    sent = len(node["email"].sent), len(node["push"].sent)
    values = {"template": "sale", "idempotency_key": "k", "status": "queued", "since": "2027-01-01T00:00:00Z"}
    wanted = {field: values.get(field, campaign_id)}
    dry = (await http.post("/v1/notifications/cancel", json=wanted | {"dry_run": True})).json()
    view = await node.tidings.campaigns.get(campaign_id)
    assert view.status == "running"
    assert dry == {"canceled": view.counts["queued"], "in_flight": 0, "campaigns": [campaign_id]}

    assert (await http.post("/v1/notifications/cancel", json=wanted)).json() == dry
    assert await finish(node, campaign_id) == ("canceled", *sent)


async def test_scheduled_and_paused_campaigns_stop_and_others_do_not(node):
    scheduled, paused = await node.campaign(send_at=TOMORROW), await node.campaign()
    await node.tidings.campaigns.pause(paused)
    other = await node.campaign("order", channels=["email"])
    canceled = await node.tidings.notifications.cancel_matching({"template": "sale"})
    assert canceled.campaigns == [scheduled, paused]
    assert await finish(node, other) == ("finished", USERS, 0)


async def test_a_channel_stops_alone(node):
    campaign_id = await running(node)
    pushed = len(node["push"].sent)
    canceled = await node.tidings.notifications.cancel_matching({"template": "sale", "channel": "push"})
    assert canceled.campaigns == [campaign_id]
    assert await finish(node, campaign_id) == ("finished", USERS, pushed)


async def test_a_campaign_whose_channels_have_all_stopped_ends(node):
    both = await node.campaign(send_at=TOMORROW, channels=["email", "push"])
    one = await node.campaign(send_at=TOMORROW, channels=["email"])
    for channel in ("email", "push"):
        await node.tidings.notifications.cancel_matching({"channel": channel})
    assert (await finish(node, both), await finish(node, one)) == (("finished", 0, 0), ("canceled", 0, 0))


async def test_a_user_whom_it_has_not_got_to_is_left_out(node):
    campaign_id = await running(node)
    cancel = node.tidings.notifications.cancel_matching
    assert not (await cancel({"campaign_id": campaign_id, "user_id": "u250"})).campaigns
    await cancel({"user_id": "u251", "channel": "push"})
    await cancel({"user_id": "u252", "dry_run": True})
    await cancel({"user_id": "u253", "replace_key": "r"})
    await cancel({"user_id": "nobody"})
    assert await finish(node, campaign_id) == ("finished", USERS - 1, USERS - 2)
    assert (await node.tidings.campaigns.get(campaign_id)).reasons == {"canceled": 3}
    assert not await node.tidings.core.db.read(lambda tx: tx.value("SELECT count(*) FROM campaign_skips"))


async def test_a_campaign_that_is_not_the_callers_or_does_not_match_goes_on(node):
    campaign_id = await node.campaign(send_at=TOMORROW, channels=["email"])
    cancel, sends = node.tidings.notifications.cancel_matching, frozenset({"send"})
    for caller in (Caller("other", sends), Caller("default", sends, frozenset({"transactional"}))):
        for more in ({}, {"user_id": "ada"}):
            assert not (await cancel({"campaign_id": campaign_id} | more, caller=caller)).campaigns
    for wanted in (
        {"channel": "push"},
        {"reason": "retrying"},
        {"provider": "email"},
        {"status": "sending"},
        {"until": "2027-01-01T00:00:00Z"},
        {"since": "2027-01-14T12:00:01Z"},
        {"idempotency_key": "another"},
        {"campaign_id": campaign_id[:-1]},
    ):
        assert not (await cancel({"template": "sale"} | wanted)).campaigns
    assert await finish(node, campaign_id) == ("finished", USERS, 0)
