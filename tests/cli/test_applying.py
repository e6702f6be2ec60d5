"""Mending a template from the command line while work waits on it."""

from datetime import UTC, datetime, timedelta
from pathlib import Path


async def push(cli, text):
    Path("templates").mkdir(exist_ok=True)
    Path("templates/note.toml").write_text(f'category = "transactional"\n[sms]\ntext = "{text}"')
    return await cli("templates push")


async def test_push_says_what_waits_and_apply_moves_it(cli, service):
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    await push(cli, "Tpyo")
    await service.send("note", send_at=tomorrow)
    await cli(f"campaigns send note --all --send-at {tomorrow} --template-version 1 --yes")
    assert "tidings templates apply note" in (await push(cli, "{{ missing }}")).stderr
    assert "missing is missing" in (await cli("templates apply note", exits=3)).stdout

    await push(cli, "Typo")
    assert "Moved to version 3: 1." in (await cli("templates apply note")).stdout
    assert await cli.json("templates waiting note") == {"version": 3, "waiting": 1}
    assert "still waiting" in (await cli("templates delete note", exits=1)).stderr
    await cli("templates delete sale")
