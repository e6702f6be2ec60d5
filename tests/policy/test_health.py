from support.scripted import SETUP, TRANSIENT, UNKNOWN

from tidings.model.message import Failure, FailureScope, Fault
from tidings.policy.health import SLOWEST_PROBE_MS, Health

BULK, PROBE = 1, 2


def failing():
    health = Health(50)
    for recipient in "abcde":
        health.failed(TRANSIENT, recipient, BULK, now=0)
    assert health.failing
    return health


def test_one_recipient_or_failures_between_successes_never_open_the_breaker():
    health = Health(50)
    for number in range(100):
        assert not health.failed(SETUP, "ada", BULK, now=0)
        assert not health.failed(SETUP, None, BULK, now=0)
        for scope in (
            FailureScope.RECIPIENT,
            FailureScope.DESTINATION,
            FailureScope.MESSAGE,
            FailureScope.SENDER,
        ):
            assert not health.failed(Failure(Fault.SETUP, "", scope=scope), str(number), BULK, now=0)
    for number in range(100):
        assert not health.failed(TRANSIENT, str(number), BULK, now=0)
        health.succeeded()
        assert not health.failing


def test_probes_that_time_out_also_slow_down():
    health, probes = failing(), []
    for now in range(0, 120_000, 500):
        if health.probe_is_due(now):
            probes.append(now)
            health.probing(PROBE, now, 400)
            health.failed(UNKNOWN, None, PROBE, now=now + 401)

    assert probes[0] == 0
    assert probes[-1] - probes[-2] == SLOWEST_PROBE_MS + 500


def test_only_the_probe_confirms_an_outage():
    health = failing()
    health.probing(PROBE, 0, 15_000)

    assert not health.failed(TRANSIENT, "f", BULK, now=1)
    assert health.failed(TRANSIENT, "g", PROBE, now=2)


def test_a_probe_that_fails_for_its_own_address_is_followed_by_another_at_once():
    health = failing()
    health.probing(PROBE, 0, 15_000)

    assert not health.failed(Failure(Fault.DEAD_ADDRESS, ""), "f", PROBE, now=1)
    assert health.failing and health.probe_is_due(1)


def test_a_clock_that_steps_back_lengthens_no_wait():
    health = Health(50)
    health.failed(Failure(Fault.THROTTLED, "", 5000, FailureScope.ACCOUNT), "a", BULK, now=600_000)
    health.failed(Failure(Fault.SETUP, "", scope=FailureScope.ACCOUNT), "a", BULK, now=600_000)
    assert health.throttle.covers(600_500) and not health.probe_is_due(600_500)

    assert not health.throttle.covers(0)
    assert health.probe_is_due(0)


def test_throttles_between_successes_slow_it_down_once_a_second():
    health = Health(64)
    for now in (0, 500, 1000):
        for number in range(10):
            health.failed(Failure(Fault.THROTTLED, ""), f"{now} {number}", BULK, now)
            health.succeeded()

    assert (health.window // 4, health.failing) == (4, False)
