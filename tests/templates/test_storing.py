import asyncio
import threading
from copy import deepcopy
from datetime import date

import pytest
from support.node import TEMPLATES

from tidings.engine.content.catalog import Catalog
from tidings.engine.templates.service import Templates
from tidings.model.errors import TidingsError

PUSHED = {"category": "transactional", "push": {"body": "Hi", "data": {"tab": "orders"}}}
FRAMED = {"category": "transactional", "email": {"subject": "Hi", "text": "Hello", "layout": "shop"}}


@pytest.fixture
def compilations(monkeypatch):
    """Lists what is compiled. Work given to `hold` stops in its first compilation until `go_on`."""
    real = Catalog.compile

    class Compilations(list):
        holding, held, go_on = threading.Event(), threading.Event(), threading.Event()

        async def hold(self, work):
            self.holding.set()
            task = asyncio.create_task(work)
            assert await asyncio.to_thread(self.held.wait, 5)
            return task

    def compile(catalog, template, layouts):
        seen.append(template)
        if seen.holding.is_set():
            seen.holding.clear()
            seen.held.set()
            assert seen.go_on.wait(5)
        return real(catalog, template, layouts)

    seen = Compilations()
    monkeypatch.setattr(Catalog, "compile", compile)
    return seen


async def test_a_sample_has_the_limits_of_data(node):
    with pytest.raises(TidingsError, match="64 KB") as refusal:
        await node.tidings.templates.put("big", TEMPLATES["order"] | {"sample": {"what": "x" * 70_000}})
    assert refusal.value.field == "sample"


async def test_a_notification_is_accepted_while_a_set_compiles(node, compilations):
    pushing = await compilations.hold(node.tidings.templates.push({"templates": {"new": PUSHED}}))
    await node.send()
    assert not pushing.done()

    compilations.go_on.set()
    assert [(each.id, each.version) for each in (await pushing).items] == [("new", 1)]


@pytest.mark.parametrize("layout_is_slow", [False, True])
async def test_a_template_and_its_layout_changed_on_two_nodes_at_once_fit(node, compilations, layout_is_slow):
    here, there = node.tidings.templates, Templates(node.tidings.core)
    await here.put_layout("shop", {"text": "{{ content }} old"})
    await here.put("other", FRAMED | {"description": "Gives the layout something to compile."})
    changes = [here.put("framed", FRAMED), there.put_layout("shop", {"text": "{{ content }} new"})]
    slow = await compilations.hold(changes.pop(layout_is_slow))
    await changes[0]
    compilations.go_on.set()
    await slow

    await node.send("framed")
    await node.run()
    assert [each.content["text"] for each in node["email"].sent] == ["Hello new"]


async def test_a_template_is_compiled_once_from_put_to_send(node, compilations):
    await node.tidings.templates.put("new", TEMPLATES["order"] | {"expires_in": "1h"})
    await node.send("new")
    await node.run()
    assert node["push"].sent
    assert len(compilations) == 1


async def test_one_transaction_compiles_a_version_once(node, compilations):
    catalog = Catalog(node.tidings.config)

    async def load_often(tx):
        for _ in range(3):
            await catalog.load(tx, "order", 1)

    await node.tidings.core.db.write(load_often)
    assert len(compilations) == 1


async def test_changing_a_document_after_it_was_put_changes_no_message(node):
    document = deepcopy(PUSHED)
    await node.tidings.templates.put("new", document)
    document["push"]["data"]["tab"] = "other"
    await node.send("new")
    await node.run()
    assert node["push"].sent[0].content["data"] == {"tab": "orders"}


@pytest.mark.parametrize(("body", "cause"), [(date(2027, 1, 1), "must be text"), (object(), "what JSON can")])
async def test_a_value_that_json_would_change_or_cannot_hold_is_refused(node, body, cause):
    with pytest.raises(TidingsError, match=cause):
        await node.tidings.templates.put("new", {"category": "transactional", "push": {"body": body}})
