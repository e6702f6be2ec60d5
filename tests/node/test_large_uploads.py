import asyncio
import base64
import json
import re
from pathlib import Path

import psutil


async def test_fifty_attachments_of_ten_megabytes_at_once_leave_the_node_small(serve, database, tmp_path):
    node = await serve("--role", "api", database=database, sandbox={}).ready()
    letter = {"category": "transactional", "email": {"subject": "Invoice", "text": "Attached"}}
    await node.call("PUT", "/v1/templates/letter", letter)
    file = {"filename": "a.pdf", "content_type": "application/pdf"}
    file["content"] = base64.b64encode(bytes(10_000_000)).decode()
    body = json.dumps(
        {"template": "letter", "to": {"email": "ada@example.com"}, "attachments": [file]}
    ).encode()

    async def upload(key):
        async def chunks():
            for start in range(0, len(body), 2**18):
                yield body[start : start + 2**18]

        headers = {"idempotency-key": str(key), "content-length": str(len(body))}
        reply = await node.http.post("/v1/notifications", content=chunks(), headers=headers, timeout=120)
        return reply.status_code

    assert set(await asyncio.gather(*map(upload, range(50)))) - {503} == {202}
    [server] = [each for each in psutil.Process().children() if str(tmp_path) in each.cmdline()[-1]]
    status = Path(f"/proc/{server.pid}/status").read_text()
    assert int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) < 300_000
