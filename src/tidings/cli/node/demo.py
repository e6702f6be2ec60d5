"""`tidings demo`."""

import sys


def demo() -> None:
    """See Tidings work, with no setup. Nothing leaves this machine, and nothing is kept.

    In a terminal it goes on serving until Ctrl-C, for you to try.

    Example: tidings demo
    """
    import uvloop

    from tidings.cli.node import tour

    uvloop.run(tour.run(keep_serving=sys.stdin.isatty() and sys.stdout.isatty()))
