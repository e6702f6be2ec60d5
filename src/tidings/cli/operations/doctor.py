"""`tidings doctor`."""

import typer

from tidings.cli import output
from tidings.cli.connection import LocalConfig, Url
from tidings.cli.options import AsJson


def doctor(url: Url = None, config: LocalConfig = None, as_json: AsJson = False) -> None:
    """Check the config, database, workers, providers, backlog and opt-outs. Exits with 1 if a check fails.

    It tries the providers' credentials and sends nothing. With --url, only what the service reports is seen.

    Example: tidings doctor
    """
    import uvloop

    from tidings.cli.operations.diagnosis import diagnose

    findings = uvloop.run(diagnose(config, url))
    rows = [(each.check, output.status(each.result), each.detail) for each in findings]
    output.show(findings, as_json, lambda _: output.table(("Check", "Result", "Detail"), rows))
    if any(each.result == "failed" for each in findings):
        raise typer.Exit(output.FAILED)
