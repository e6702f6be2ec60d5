"""Opt-outs that hide in topics and attributes."""


async def exported(node, user_id):
    return next(each for each in (await node.tidings.imports.records()).items if each.id == user_id)


async def test_a_topic_that_is_an_opt_out_becomes_a_choice(node):
    await node.tidings.imports.apply([{"id": "ada", "topics": ["news", "do-not-email"]}])
    ada = await exported(node, "ada")
    assert (ada.topics, [each.allowed for each in ada.choices]) == (["news"], [False])


async def test_a_refused_record_keeps_the_opt_out_in_its_topics(node):
    [result] = await node.tidings.imports.apply([{"id": "ada", "phone": "?", "topics": ["unsubscribed"]}])
    assert result.field == "phone"
    assert [each.allowed for each in (await exported(node, "ada")).choices] == [False]


async def test_a_doubtful_value_is_refused_and_opts_nobody_out(node):
    doubtful = [
        {"attributes": {"car": "cleaned"}},
        {"attributes": {"active": False}},
        {"topics": ["cleaned"]},
    ]
    results = await node.tidings.imports.apply([{"id": "ada", **each} for each in doubtful])
    assert [each.code for each in results] == ["unclear_consent"] * 3
    assert not (await exported(node, "ada")).choices


async def test_a_topic_that_only_looks_like_an_opt_out_imports_back_unchanged(node):
    record = {"id": "ada", "topics": ["unsubscribed"], "plain_attributes": ["topics"]}
    await node.tidings.imports.apply([record])
    ada = await exported(node, "ada")
    [result] = await node.tidings.imports.apply([ada])
    assert (ada.topics, ada.choices, result.outcome) == (["unsubscribed"], None, "unchanged")


async def test_a_forecast_notes_members_whose_opt_out_is_only_an_attribute(node):
    async def noted(template):
        request = {"template": template, "audience": {"all": True}, "channels": ["email"]}
        return [each for each in (await node.tidings.campaigns.preview(request)).notes if "opted out" in each]

    await node.tidings.users.patch("ada", {"attributes": {"sms_opt_out": True}})
    assert not await noted("sale")
    await node.tidings.users.patch("ada", {"attributes": {"status": "unsubscribed"}})
    assert "opted out: 1." in (await noted("sale"))[0]
    assert not await noted("order")
    await node.tidings.imports.apply([{"id": "ada", "attributes": {"status": "unsubscribed"}}])
    assert not await noted("sale")
