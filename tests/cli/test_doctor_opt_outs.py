async def test_doctor_counts_opt_outs_that_are_only_attributes_until_they_are_recorded(cli, service):
    async def finding():
        return next(each for each in await cli.json("doctor", exits=1) if each["check"] == "opt-outs")

    tidings = service.tidings
    left = [{"id": "left", "attributes": {"status": "unsubscribed"}}, {"id": "sms", "attributes": {"dnc": 1}}]
    await tidings.users.batch([{"id": f"u{i}", "attributes": {"status": "subscribed"}} for i in range(1000)])
    await tidings.users.batch([*left, {"id": "gone", "attributes": {"deleted": True}}])
    found = await finding()
    assert found["result"] == "warning"
    assert all(each in found["detail"] for each in ("nothing: 2.", "one: 1.", "tidings users import"))

    await tidings.imports.apply([*left, {"id": "gone", "attributes": {"unsubscribed": True}}])
    assert (await finding())["result"] == "ok"
