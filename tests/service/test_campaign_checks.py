"""A campaign is refused at once if it would fail for everyone, and only then."""

import pytest

from tidings.model.errors import TidingsError

DATA = {"post": {}, "likers": [{"id": 1}], "price": "much", "prices": {"pro": 9}}


async def campaign(node, body):
    await node.tidings.templates.put("t", {"category": "marketing", "push": {"body": body}})
    return await node.campaign("t", data=DATA)


async def test_what_fails_for_everyone_is_refused(node):
    for body, cause in [
        ("{{ user.name }} {{ post.user }}", "post.user is missing"),
        ("{{ user.name|upper }} {{ post.user.name|upper }}", "post.user.name is missing"),
        ("{{ user.name }} {{ post.user.attributes.nick }}", "post.user.attributes.nick is missing"),
        ("{{ user.name ~ post['user'] }}", "post['user'] is missing"),
        ("{{ user.name }}{% for user in likers %}{{ user.nick }}{% endfor %}", "user.nick is missing"),
        ("{{ user.name }} {{ price|currency('EUR') }}", "price is not a number"),
        ("{{ user.locale }} {{ user.addresses.slack }} {{ code }}", "code is missing"),
        ("{{ user.attributes.org.name }} {{ user.attributes['first name'] }} {{ code }}", "code is missing"),
        ("{% for tag in user.attributes.tags %}{{ tag }}{% endfor %}{{ code }}", "code is missing"),
        ("{% set org = user.attributes.org %}{{ org.name }} {{ code }}", "code is missing"),
        ("{{ user.attributes.a + user.attributes.b }} {{ code }}", "code is missing"),
    ]:
        with pytest.raises(TidingsError) as refusal:
            await campaign(node, body)
        assert (refusal.value.code, refusal.value.field) == ("template_error", "push.body"), body
        assert cause in refusal.value.detail
    assert (await node.tidings.campaigns.list()).items == []


async def test_what_depends_on_the_user_is_accepted(node):
    for body in [
        "{% set nick = user.attributes.nick %}{{ nick }}",
        "{% with me = user %}{{ me.attributes.nick }}{% endwith %}",
        "{% macro hi(who) %}Hi {{ who }}{% endmacro %}{{ hi(user.attributes.nick) }}",
        "{{ prices[user.attributes.plan] }}",
        "{{ user.attributes.first + ' ' + user.attributes.last }}",
        "{{ user.attributes.tags[0] }} {{ user.attributes.get('nick') }}",
        "{{ 100 / (user.attributes.seats - 1) }}",
        "{% for each in user.attributes.orders %}{{ each.total|number }}{% endfor %}!",
    ]:
        await campaign(node, body)


async def test_the_forecast_names_a_channel_that_has_no_provider(node):
    template = {"category": "marketing", "push": {"body": "Hi"}, "whatsapp": {"text": "Hi"}}
    await node.tidings.templates.put("t", template)
    for named, expected in (({}, 1), ({"channels": ["push"]}, 0)):
        forecast = await node.tidings.campaigns.preview({"template": "t", "audience": {"all": True}} | named)
        assert sum("whatsapp, but no provider" in note for note in forecast.notes) == expected
