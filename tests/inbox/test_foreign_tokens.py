async def test_the_token_of_a_real_unsubscribe_link_opens_no_inbox_and_the_reverse(node):
    await node.send("sale", channels=["email"])
    await node.run()
    http, [email] = await node.http(), node["email"].sent
    page, _, token = email.unsubscribe_url.removeprefix("https://notify.example.com").rpartition("/")
    inbox_token = (await node.tidings.inbox.token("ada")).token

    async def statuses(token):
        bearer = {"authorization": f"Bearer {token}"}
        replies = [
            await http.get(path, headers=bearer)
            for path in (f"{page}/{token}", "/inbox/items", "/v1/users/ada")
        ]
        return [reply.status_code for reply in replies]

    assert await statuses(token) == [200, 401, 401]
    assert await statuses(inbox_token) == [404, 200, 401]
