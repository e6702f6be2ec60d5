"""`tidings dead-letters`."""

from typing import Annotated

import typer

from tidings.cli import options, output
from tidings.cli.connection import Service, connected, warn_if_idle

app = typer.Typer(help="See and replay the deliveries that were given up.", no_args_is_help=True)


@app.command("list")
@connected
async def list_dead_letters(
    tidings: Service,
    user: options.ByUser = None,
    template: options.ByTemplate = None,
    campaign: options.ByCampaign = None,
    channel: options.ByChannel = None,
    limit: options.Limit = 50,
    cursor: Annotated[str | None, typer.Option(help="Go on where the last list ended.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """List dead letters, newest first.

    Example: tidings dead-letters list --channel email
    """
    from tidings.cli.views import what_happened

    page = await tidings.dead_letters.list(
        options.given(
            user_id=user, template=template, campaign_id=campaign, channel=channel, limit=limit, cursor=cursor
        )
    )
    rows = [
        (each.id, each.user_id or each.address, each.attempts, what_happened(each)) for each in page.items
    ]
    output.show(page, as_json, lambda _: output.table(("Id", "To", "Attempts", "What happened"), rows))
    if page.next_cursor and not as_json:
        output.note(f"There are more: add --cursor {page.next_cursor}")


@app.command()
@connected
async def replay(
    tidings: Service,
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="As `list` shows them.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every dead letter.")] = False,
    user: options.ByUser = None,
    template: options.ByTemplate = None,
    campaign: options.ByCampaign = None,
    channel: options.ByChannel = None,
    as_json: options.AsJson = False,
) -> None:
    """Send dead letters again, each once: by id, by filter, or all. Exits with 3 if any was skipped.

    Example: tidings dead-letters replay --channel email
    """
    filters = options.given(ids=ids, user_id=user, template=template, campaign_id=campaign, channel=channel)
    done = await tidings.dead_letters.replay(filters | {"all": everything})
    output.show(done, as_json, lambda _: output.say(f"Replayed {done.replayed:,}."))
    if done.replayed:
        await warn_if_idle(tidings)
    if done.skipped:
        output.note(f"Skipped {done.skipped:,}: unknown, replayed before, sensitive or no longer sendable.")
        raise typer.Exit(output.PARTLY_DONE)
