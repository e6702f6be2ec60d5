async def test_a_recipient_without_a_user_is_exported_and_erased(node, remote):
    sent = await node.send(to={"email": "guest@example.com"})
    assert sent in (await remote("users export-address email guest@example.com")).stdout
    await remote("users erase-address email guest@example.com --yes")
    assert (await node.delivery(sent)).address is None
    assert "A user has" in (await remote("users erase-address email ada@example.com --yes", exits=1)).output
