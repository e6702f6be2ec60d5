"""Digests that were open in a database of the first release."""

import pytest

from tidings.model.caller import Caller
from upgrade.make import open_node
from upgrade.test_fixtures import load


@pytest.fixture
async def node(database, clock):
    """Three events wait in a digest of the template "comments"."""
    await load(1, database)
    clock.advance(minutes=1)
    node = await open_node(database, clock)
    yield node
    await node.close()


def comments(node):
    return sorted(each.content["text"] for each in node["sms"].sent if "comments" in each.content["text"])


async def test_a_new_event_joins_it(node):
    await node.send("comments", idempotency_key="new")
    await node.run(hours=1)

    assert comments(node) == ["4 comments"]


async def test_a_new_variable_loses_none_of_its_events(node):
    template = {"digest": {"window": "1h"}, "sms": {"text": "{{ count }} comments on {{ post }}"}}
    await node.tidings.templates.put("comments", {"category": "transactional", **template})
    await node.send("comments", idempotency_key="new", data={"post": "p"})
    await node.run(hours=1)

    assert comments(node) == ["1 comments on p", "3 comments"]


async def test_the_team_that_it_was_given_to_on_closing_ends_only_its_own_events(node):
    notifications, other = node.tidings.notifications, Caller("other", frozenset({"send"}))
    await notifications.send({"idempotency_key": "k", "user_id": "ada", "template": "comments"}, caller=other)
    await node.tidings.providers.pause("sms")
    await node.run(hours=1)
    # That release gave a digest the team of its newest event.
    sql = "UPDATE submissions SET team = 'other' WHERE kind = 'digest'"
    await node.tidings.core.db.write(lambda tx: tx.execute(sql))
    await notifications.cancel_matching({"user_id": "ada"}, caller=other)
    await node.tidings.providers.resume("sms")
    await node.run()

    assert comments(node) == ["3 comments"]
