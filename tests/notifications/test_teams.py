import pytest

from tidings.model.caller import Caller

LATER = "2027-03-01T00:00:00Z"


@pytest.fixture
async def post(node):
    """Posts as "shop", "billing", "promo" (the shop's, for marketing only) or "ops" (an admin)."""
    http = await node.http()
    requests = {
        "shop": {"team": "shop"},
        "billing": {"team": "billing"},
        "promo": {"team": "shop", "categories": ["marketing"]},
        "ops": {"team": "ops", "scopes": ["admin"]},
    }
    keys = {
        name: (await node.tidings.keys.create({"name": name, "scopes": ["send"], **request})).key
        for name, request in requests.items()
    }

    def post(name, path, body=None, method="POST"):
        return http.request(method, path, json=body, headers={"authorization": f"Bearer {keys[name]}"})

    return post


def waiting(key, template="order"):
    request = {"user_id": "ada", "channels": ["sms"], "send_at": LATER}
    return {"idempotency_key": key, "template": template, **request}


async def test_a_key_cancels_only_its_teams_notifications_in_its_categories(post):
    sent = (await post("shop", "/v1/notifications", waiting("a"))).json()["notification_id"]
    for name, key, template in (("shop", "b", "order"), ("shop", "c", "sale"), ("billing", "d", "order")):
        await post(name, "/v1/notifications", waiting(key, template))

    replies = [await post(name, f"/v1/notifications/{sent}/cancel") for name in ("billing", "promo", "shop")]
    assert [reply.status_code for reply in replies] == [403, 403, 200]
    for name in ("promo", "shop", "ops"):
        assert (await post(name, "/v1/notifications/cancel", {"user_id": "ada"})).json()["canceled"] == 1


async def test_read_shows_another_teams_data_unless_it_is_sensitive(node):
    reader = {"name": "support", "team": "billing", "scopes": ["read"], "categories": ["marketing"]}
    headers = {"authorization": f"Bearer {(await node.tidings.keys.create(reader)).key}"}
    http, data = await node.http(), {"code": "731904"}
    for template, shown in (("order", data), ("code", None)):
        reply = await http.get(f"/v1/notifications/{await node.send(template, data=data)}", headers=headers)
        assert reply.json()["data"] == shown


async def test_a_key_steers_only_its_teams_campaigns(post):
    request = {"idempotency_key": "c", "template": "sale", "audience": {"all": True}}
    path = "/v1/campaigns/" + (await post("shop", "/v1/campaigns", request)).json()["campaign_id"]

    assert (await post("billing", path, {"rate": "1/s"}, "PATCH")).status_code == 403
    for action, name in (("pause", "shop"), ("resume", "promo"), ("cancel", "ops")):
        assert (await post("billing", f"{path}/{action}")).status_code == 403
        assert (await post(name, f"{path}/{action}")).status_code == 200


async def test_a_replace_key_replaces_only_what_its_caller_could_cancel(node):
    async def send(key, template, caller):
        request = waiting(key, template) | {"replace_key": "r"}
        return (await node.tidings.notifications.send(request, caller=caller)).notification_id

    shop = Caller("shop", frozenset({"send"}))
    first = await send("a", "order", shop)
    await send("b", "order", Caller("billing", shop.scopes))
    await send("c", "sale", Caller("shop", shop.scopes, frozenset({"marketing"})))
    assert await node.outcome(first) == ("queued", "scheduled")
    await send("d", "order", shop)
    assert await node.outcome(first) == ("suppressed", "replaced")
