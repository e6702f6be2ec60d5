import pytest

from chaos.judge import (
    Asked,
    Call,
    Crash,
    Message,
    Standstill,
    digest_faults,
    fallback_faults,
    judge,
    judge_codes,
    rate_faults,
)

CONCURRENCY = 2


def message(number):
    return Message("pager", f"u{number}", "sale")


def call(number, at, sender="a", answer="accepted"):
    return Call(at, sender, f"id{number}", message(number), 0, answer)


def each(count, at, sender="a", answer="accepted"):
    return [call(number, at, sender, answer) for number in range(count)]


def faults(count, calls, *crashes):
    return judge({message(number) for number in range(count)}, calls, crashes, CONCURRENCY).faults


def test_retries_and_the_repeats_that_are_promised_pass():
    assert faults(1, [call(0, 0, answer="later"), call(0, 1, answer="hung"), call(0, 7)]) == []
    assert faults(4, each(4, 0) + each(4, 12, "b"), Crash("a", 1)) == []
    assert faults(2, each(2, 12, "b") + each(2, 14), Crash("a", 1, woken_at=13)) == []
    assert faults(2, each(2, 13) + each(2, 25), Crash("a", 1, woken_at=13)) == []
    assert faults(4, each(4, 13) + each(4, 25, "b"), Crash("a", 1, woken_at=13), Crash("a", 13.2)) == []
    assert faults(1, [call(0, 0, answer="held"), call(0, 20, "b")], Crash("a", 1, {"id0"})) == []


@pytest.mark.parametrize(
    ("count", "calls", "crashes", "fault"),
    [
        (2, each(1, 0), [], "1 lost"),
        (1, each(1, 0, answer="dropped"), [], "1 lost"),
        (1, each(2, 0), [], "1 never asked for"),
        (1, [call(0, 0), call(0, 1)._replace(id="other")], [], "1 sent under several ids"),
        (1, [call(0, 0, answer="hung"), call(0, 6)._replace(content=1)], [], "1 changed content"),
        (1, [call(0, 0), call(0, 1)], [], "1 repeats without a crash"),
        (1, [call(0, 0, answer="rejected"), call(0, 1)], [], "1 repeats without a crash"),
        (1, [call(0, 0), call(0, 12, "b")], [Crash("c", 1)], "1 repeats without a crash"),
        (1, [call(0, 0), call(0, 72, "b")], [Crash("a", 60)], "1 repeats without a crash"),
        (5, each(5, 0) + each(5, 12, "b"), [Crash("a", 1)], "5 repeats from one crash"),
        (3, each(3, 12, "b") + each(3, 14), [Crash("a", 1, woken_at=13)], "3 repeats by a woken node"),
        (1, [call(0, 0, answer="held"), call(0, 22, "b")], [Crash("a", 1, {"id0"})], "21 seconds until"),
    ],
)
def test_a_broken_promise_is_named(count, calls, crashes, fault):
    [found] = faults(count, calls, *crashes)
    assert found.startswith(fault)


@pytest.mark.parametrize(
    ("digests", "fault"),
    [
        (["a b"], None),
        (["a", "b"], None),
        (["a"], "1 events in no digest"),
        (["a b", "b"], "1 events digested twice"),
        (["a b c"], "1 events in another"),
    ],
)
def test_each_event_belongs_in_one_digest(digests, fault):
    events = {Message("pager", "u0", label) for label in "ab"}
    calls = [call(0, 0)._replace(id=text, words=tuple(text.split())) for text in digests]
    assert [found[: len(fault or "")] for found in digest_faults(events, calls * 2)] == (
        [fault] if fault else []
    )


def test_a_fallback_follows_a_rejection_and_nothing_else():
    later = message(0)._replace(channel="radio")
    accepted, rejected, fallback = (
        call(0, 0),
        call(0, 0, answer="rejected"),
        call(0, 1)._replace(message=later),
    )
    for calls in ([accepted], [rejected, fallback], [accepted, rejected], [accepted, rejected, fallback]):
        assert not fallback_faults({later}, "pager", calls)
    for calls in ([rejected], [accepted, fallback], [fallback, rejected]):
        assert len(fallback_faults({later}, "pager", calls)) == 1


@pytest.mark.parametrize(
    ("calls", "standstills", "late"),
    [
        ([call(0, 1.9)], [], False),
        ([call(0, 0.1, answer="refused"), call(0, 2.1)], [], True),
        ([call(0, 0.1, answer="hung"), call(0, 6)], [], False),
        ([call(0, 12)], [(1, 1)], False),
        ([call(0, 12)], [(-1, 11, "a")], False),
        ([call(0, 12)], [(-1, 11, "b")], True),
        ([call(0, 12)], [(-5, -1), (13, 14)], True),
    ],
)
def test_only_a_kill_or_its_own_call_excuses_a_late_code(calls, standstills, late):
    requests = {message(0): Asked(0, "a"), message(1): Asked(100, "a")}
    verdict = judge_codes(requests, [*calls, call(1, 100.1)], [Standstill(*each) for each in standstills])
    assert bool(verdict.faults) == late


def test_a_rate_is_judged_by_its_busiest_window():
    assert not rate_faults("u0", [i / 10 for i in range(100)], 10)
    assert rate_faults("u0", [i / 20 for i in range(100)], 10) == ["40 calls for u0 within 2 s"]
