from support.node import START

from tidings.api.console.plots import plots_of
from tidings.model.features.operations import Overview, Pulse


def test_plots_show_rates_and_keep_milliseconds_apart_from_minutes():
    pulse = [Pulse(START, sent=30, failed=10, urgent_p99=0.01, bulk_p99=100)] * 2
    sent, failed, time = plots_of(
        Overview(at=START, workers=1, lanes=[], providers=[], totals={}, pulse_seconds=2, pulse=pulse)
    )
    assert (sent.figure, sent.scale[0], sent.lines[0].stroke) == ("60", "20/s", "M0.0 25.0h0L600.0 25.0")
    assert failed.caption == "25.0% of attempts"
    assert (time.figure, time.scale) == ("10 ms", ["16.7 min", "1 s", "1 ms"])
    assert [line.stroke.split()[-1] for line in time.lines] == ["16.7", "83.3"]
