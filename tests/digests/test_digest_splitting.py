"""No event is lost because of another, and no team ends another's."""

import pytest
from support.scripted import REJECTED, TRANSIENT

from tidings.model.caller import Caller
from tidings.model.errors import TidingsError

LOOP = "{% for item in items %}{{ item.n }} {% endfor %}"
DIGESTED, FAILED = ("suppressed", "digested"), ("suppressed", "digest_failed")
CANCELED = ("suppressed", "canceled")
A, B = (Caller(team, frozenset({"send"})) for team in "ab")


async def define(node, text=LOOP, **more):
    template = {"category": "transactional", "sms": {"text": text}, "digest": {"window": "10m"}}
    await node.tidings.templates.put("news", {k: v for k, v in (template | more).items() if v})


async def event(node, n, **data):
    return await node.send("news", data={"n": n, **data})


async def event_of(node, caller, n, **fields):
    request = {"idempotency_key": f"e{n}", "user_id": "ada", "template": "news", "data": {"n": n}} | fields
    return (await node.tidings.notifications.send(request, caller=caller)).notification_id


def texts(node, channel="sms"):
    return sorted(message.content["text"].strip() for message in node[channel].sent)


async def close_and_hold(node):
    await node.tidings.providers.pause("sms")
    await node.run(minutes=10)


async def let_go(node):
    await node.tidings.providers.resume("sms")
    await node.run(minutes=10)


async def replay(node):
    replayed = (await node.tidings.dead_letters.replay({"all": True})).replayed
    await node.run()
    return replayed


@pytest.mark.parametrize("has_closed", [False, True])
@pytest.mark.parametrize(
    ("text", "newer"),
    [
        ("{% for item in items %}{{ item.n }}{{ item.mark }} {% endfor %}", "6!"),
        (LOOP + "{{ mark }}", "6 !"),
    ],
)
async def test_a_new_variable_loses_no_event(node, text, newer, has_closed):
    await define(node)
    events = [await event(node, n) for n in range(1, 6)]
    if has_closed:
        await close_and_hold(node)
    await define(node, text)
    events.append(await event(node, 6, mark="!"))
    await let_go(node)

    assert texts(node) == (["1 2 3 4 5 6"] if has_closed else ["1 2 3 4 5", newer])
    for each in events:
        delivery = await node.delivery(each)
        assert (delivery.reason, await node.outcome(delivery.digest_id)) == ("digested", ("sent", None))


async def test_each_of_three_versions_gets_its_message_and_a_mended_typo_needs_none(node):
    for name in ("x", "y", "z"):
        await define(node, "{% for item in items %}{{ item." + name + " }} {% endfor %}")
        for n in (1, 2):
            await event(node, 0, **{name: f"{name}{n}"})
    await node.run(minutes=10)
    assert texts(node) == ["x1 x2", "y1 y2", "z1 z2"]

    for n, word in enumerate(("Nwe", "New")):
        await define(node, f"{word} {LOOP}")
        await event(node, n)
    await node.run(minutes=10)
    assert texts(node)[0] == "New 0 1"


async def test_a_delayed_digest_whose_own_events_left_hands_on_the_newer_ones(node):
    await define(node)
    first = await event(node, 1)
    await close_and_hold(node)
    await define(node, "{{ items[0].m }}")
    await node.send("news", data={"m": 2})
    await node.tidings.notifications.cancel(first)
    await let_go(node)

    assert texts(node) == ["2"]


async def test_events_that_render_alone_but_not_together_all_arrive(node):
    await define(node, "{% for item in items %}{{ item.prices[currency] }} {% endfor %}")
    for currency, price in (("usd", 1), ("eur", 3), ("usd", 2), ("eur", 4)):
        await event(node, 0, currency=currency, prices={currency: price})
    await node.run(minutes=10)

    assert texts(node) == ["1 2", "3 4"]


async def test_a_digest_past_the_size_limit_comes_in_parts(node):
    text = "{% for item in items %}{{ item.n }}:" + "{{ item.body }}" * 30 + " {% endfor %}"
    await define(node, sms=None, email={"subject": "{{ count }}", "text": text})
    for n in range(8):
        await event(node, n, body="x" * 10_000)
    await node.run(minutes=10)

    parts = [[each.partition(":")[0] for each in text.split()] for text in texts(node, "email")]
    assert parts == [["0", "1", "2"], ["3", "4", "5"], ["6", "7"]]
    assert [each.content["subject"] for each in node["email"].sent] == ["3", "3", "2"]


@pytest.mark.parametrize(("channel", "field", "size"), [("sms", "text", 500), ("inbox", "body", 20_000)])
async def test_a_digest_that_its_channel_would_refuse_comes_in_parts(node, channel, field, size):
    await define(node, **{"sms": None, channel: {field: LOOP}})
    events = [await event(node, str(n) * size) for n in range(6)]
    await node.run(minutes=10)

    digests = {(await node.delivery(each)).digest_id for each in events}
    assert [await node.outcome(each) for each in digests] == [("sent", None)] * 2


async def test_an_event_that_a_changed_user_breaks_fails_alone_and_is_replayed(node):
    await define(node, "{% for item in items %}{{ user.name if item.greet else item.n }} {% endfor %}")
    events = [await event(node, n, greet=n == 57) for n in range(100)]
    await node.tidings.users.patch("ada", {"name": None})
    await node.run(minutes=10)
    assert texts(node) == [" ".join(str(n) for n in range(100) if n != 57)]
    broken = await node.delivery(events[57])
    assert (broken.reason, broken.last_error) == ("digest_failed", "Its digest ended as template_error.")
    assert await node.outcome(events[56]) == DIGESTED

    await node.tidings.users.patch("ada", {"name": "Ada"})
    assert await replay(node) == 1
    assert (texts(node)[1], await node.outcome(events[57])) == ("Ada", DIGESTED)


@pytest.mark.parametrize("change", [{}, {"digest": None, "text": "{{ n }}"}, {"text": "{{ missing }}"}])
async def test_a_rejected_digest_is_replayed_whole_whatever_became_of_its_template(node, change):
    await define(node)
    events = [await event(node, n) for n in (1, 2)]
    node["sms"].script(REJECTED)
    await node.run(minutes=10)
    assert [await node.outcome(each) for each in events] == [FAILED] * 2

    await define(node, **change)
    assert await replay(node) == 1
    assert (texts(node), await node.outcome(events[0])) == (["1 2"], DIGESTED)


async def test_versions_that_died_untried_in_one_digest_are_both_replayed(node):
    await define(node)
    await event(node, 1)
    await define(node, "{{ m }}")
    await event(node, 0, m=2)
    await close_and_hold(node)
    for _ in range(2):
        await node.run(hours=73)
    await node.tidings.providers.resume("sms")
    await replay(node)

    assert texts(node) == ["1", "2"]


async def test_an_event_shows_on_which_channel_its_digest_failed(node):
    await define(node, email={"subject": "Hi", "text": LOOP})
    node["email"].answer = REJECTED
    sent = await event(node, 1)
    await node.run(minutes=10)

    reasons = {each.channel: each.reason for each in await node.deliveries(sent)}
    assert reasons == {"email": "digest_failed", "sms": "digested"}


@pytest.mark.parametrize("has_closed", [False, True])
@pytest.mark.parametrize("categories", [("transactional", "marketing"), ("marketing", "transactional")])
async def test_each_event_keeps_the_consent_of_its_own_category(node, categories, has_closed):
    await node.tidings.providers.pause("email")
    events = {}
    for category in categories:
        await define(node, category=category, sms=None, email={"subject": "Hi", "text": LOOP})
        events[category] = await event(node, category)
        await node.run(minutes=10 * has_closed)
    await node.tidings.preferences.patch("ada", {"categories": {"marketing": False}})
    await node.tidings.providers.resume("email")
    await node.run(minutes=10)

    assert texts(node, "email") == ["transactional"]
    assert await node.outcome(events["marketing"]) == ("suppressed", "opted_out")


async def test_events_keep_their_channels_and_their_digest_when_the_template_loses_them(node):
    await define(node)
    await event(node, 1), await event(node, 2)
    await define(node, sms=None, email={"subject": "Hi", "text": LOOP})
    await event(node, 3)
    await define(node, "{{ n }}", digest=None)
    await event(node, 4)
    await node.run(minutes=10)

    assert (texts(node), texts(node, "email")) == (["1 2", "4"], ["3"])


async def test_digests_that_a_claim_has_no_time_for_go_in_the_next(node):
    slow = "{% for a in range(10000) %}{% set b = a * 2 %}{% endfor %}"
    await define(node, slow + LOOP, digest={"window": "10m", "key": "{{ n }}"})
    events = [await event(node, n) for n in range(5)]
    await node.run(minutes=10)

    assert texts(node) == list("01234")
    last = await node.delivery((await node.delivery(events[-1])).digest_id)
    assert [each.event for each in last.history] == ["sent"]


@pytest.mark.parametrize("order", ["a b close", "b a close", "a close b", "b close a"])
@pytest.mark.parametrize(
    "wanted", [{"user_id": "ada"}, {"template": "news"}, {"user_id": "ada", "replace_key": "k"}, "id"]
)
async def test_a_team_cancels_only_its_own_events(node, order, wanted):
    await define(node)
    events, notifications = {}, node.tidings.notifications
    for step in order.split():
        if step == "close":
            await close_and_hold(node)
        else:
            events[step] = await event_of(node, {"a": A, "b": B}[step], step, replace_key="k")
    if wanted == "id":
        with pytest.raises(TidingsError) as refusal:
            await notifications.cancel((await node.delivery(events["b"])).digest_id, caller=B)
        assert refusal.value.status == 403
        result = await notifications.cancel(events["b"], caller=B)
    else:
        result = await notifications.cancel_matching(wanted, caller=B)
    await let_go(node)

    assert (result.canceled, texts(node)) == (1, ["a"])
    assert [await node.outcome(events[team]) for team in "ab"] == [DIGESTED, CANCELED]
    assert (await notifications.get((await node.delivery(events["a"])).digest_id)).team == "a"


async def test_teams_share_a_message_whose_retries_neither_can_stop(node):
    await define(node)
    await event_of(node, A, 1), await event_of(node, B, 2)
    node["sms"].script(TRANSIENT)
    await node.run(minutes=10)
    for caller in (A, B):
        await node.tidings.notifications.cancel_matching({"user_id": "ada"}, caller=caller)
    await node.run(seconds=5)

    assert texts(node) == ["1 2"]


@pytest.mark.parametrize("teams", [(A, A), (A, B)])
async def test_canceling_a_digest_ends_its_events_for_their_one_team_or_an_admin(node, teams):
    await define(node)
    events = [await event_of(node, caller, n) for n, caller in enumerate(teams)]
    await close_and_hold(node)
    caller = Caller("ops", frozenset({"admin"})) if B in teams else A
    await node.tidings.notifications.cancel((await node.delivery(events[0])).digest_id, caller=caller)
    await let_go(node)

    assert (texts(node), [await node.outcome(each) for each in events]) == ([], [CANCELED] * 2)


async def test_a_key_for_one_category_ends_no_event_of_another(node):
    await define(node)
    kept = await event_of(node, A, 1)
    await define(node, category="marketing")
    await event_of(node, A, 2)
    await close_and_hold(node)
    promo = Caller("a", A.scopes, frozenset({"marketing"}))
    await node.tidings.notifications.cancel_matching({"user_id": "ada"}, caller=promo)
    await let_go(node)

    assert (texts(node), await node.outcome(kept)) == (["1"], DIGESTED)


@pytest.mark.parametrize(("action", "sent"), [("send", ["2"]), ("cancel", [])])
async def test_events_that_leave_a_held_digest_stay_held(start, action, sent):
    node = await (await start(categories={"social": {}})).seed()
    await define(node)
    first = await event(node, 1)
    await close_and_hold(node)
    await define(node, category="social")
    await event(node, 2)
    await node.tidings.hold.place()
    await node.tidings.notifications.cancel((await node.delivery(first)).digest_id)
    await let_go(node)
    await node.run(minutes=1)
    assert texts(node) == []

    await node.tidings.hold.release({"action": action})
    await node.run(minutes=1)
    assert texts(node) == sent
