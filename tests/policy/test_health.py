from support.scripted import REJECTED, SETUP, TRANSIENT, UNKNOWN

from tidings.model.message import Failure, FailureScope, Fault
from tidings.policy.health import SLOWEST_PROBE_MS, Health


def failing():
    health = Health(50)
    for recipient in "abcde":
        health.failed(TRANSIENT, recipient, first_try=True, now=0)
    assert health.failing
    return health


def test_one_recipient_or_failures_between_successes_never_open_the_breaker():
    health = Health(50)
    for number in range(100):
        assert not health.failed(SETUP, "ada", first_try=True, now=0)
        assert not health.failed(
            Failure(Fault.SETUP, "", scope=FailureScope.RECIPIENT), str(number), first_try=True, now=0
        )
    for number in range(100):
        assert not health.failed(TRANSIENT, str(number), first_try=True, now=0)
        health.succeeded()


def test_probes_that_time_out_also_slow_down():
    health, probes = failing(), []
    for now in range(0, 120_000, 500):
        if health.slots(now):
            probes.append(now)
            health.probing(now, 400)
            health.failed(UNKNOWN, "a", first_try=False, now=now + 401)

    assert probes[-1] - probes[-2] == SLOWEST_PROBE_MS + 500


def test_a_throttled_probe_leaves_the_work_with_the_next_provider():
    health = failing()
    health.probing(1000, 15_000)
    health.failed(Failure(Fault.THROTTLED, "429", 600_000), "a", first_try=False, now=1000)

    assert not health.takes_work(600_999)
    assert health.takes_work(601_000)


def test_a_refusal_shows_that_the_provider_is_up():
    health = failing()
    assert not health.failed(REJECTED, "a", first_try=False, now=1000)
    assert not health.failing
