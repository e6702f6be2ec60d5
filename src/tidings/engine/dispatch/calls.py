"""The calls that one provider has in flight."""

import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from tidings.engine.context import Context
from tidings.engine.dispatch.alarms import Alarms
from tidings.engine.dispatch.failures import check_failure, failure_from, masked, storable, without_secrets
from tidings.engine.dispatch.jobs import Job, Result
from tidings.model.errors import TidingsError
from tidings.model.ids import SUBMISSION_LENGTH
from tidings.model.message import Failure, Message, Outcome, Sent
from tidings.policy.health import Health
from tidings.providers.base import Provider
from tidings.store import submissions

_BURST = 48
"""So many calls start together, which libcurl and the network do far more cheaply than one by one."""
_TURNS_BETWEEN_BURSTS = 3
"""A burst takes several turns of the event loop, and bursts that overlapped would make each turn long.
A login code needs a dozen turns, and so does a claim on PostgreSQL."""


class Calls:
    """`on_room` is told when a slot has come free, and when the last call has been started."""

    def __init__(
        self,
        context: Context,
        provider: Provider[Any],
        health: Health,
        on_result: Callable[[Result], None],
        on_room: Callable[[], None],
    ) -> None:
        self.count = 0
        self.bulk_count = 0
        self.total = 0
        self.starting: deque[Job] = deque()
        """Bulk that has its slots and waits for a burst."""
        self._context = context
        self._provider = provider
        self._health = health
        self._alarms = Alarms(provider.name, health)
        self._on_result = on_result
        self._on_room = on_room
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._has_next_burst = False
        self._followed = 0
        """How many were started since the last burst by a task that had ended its call."""
        self._none_left = asyncio.Event()

    def start(self, jobs: list[Job]) -> None:
        """The urgent ones come first in `jobs`, and go before the bulk that has yet to start."""
        urgent = [job for job in jobs if job.lane.urgent]
        self.count += len(jobs)
        self.bulk_count += len(jobs) - len(urgent)
        self.total += len(jobs)
        self.starting.extend(jobs[len(urgent) :])
        self._launch(urgent)
        if not self._has_next_burst:
            self._start_burst()

    async def finished(self) -> None:
        while self.count:
            self._none_left.clear()
            await self._none_left.wait()

    def _start_burst(self) -> None:
        starting = self.starting
        way = self._context.db.right_of_way
        fresh, self._followed = _BURST - self._followed, 0
        if not way.closed:
            self._launch([starting.popleft() for _ in range(min(len(starting), fresh))])
        self._has_next_burst = bool(starting)
        if starting:
            way.when_open(partial(_after_turns, _TURNS_BETWEEN_BURSTS, self._start_burst))
        else:
            self._on_room()

    def _launch(self, jobs: list[Job]) -> None:
        create_task = asyncio.get_running_loop().create_task
        for job in jobs:
            self._tasks[id(job)] = create_task(self._call_in_a_row(job))

    async def _call_in_a_row(self, first: Job) -> None:
        """Going on with the next costs less than a new task."""
        starting, way = self.starting, self._context.db.right_of_way
        await self._call(first)
        while starting and self._followed < _BURST and not way.closed:
            self._followed += 1
            await self._call(starting.popleft())
        del self._tasks[id(first)]

    async def _call(self, job: Job) -> None:
        context = self._context
        outcome: Outcome | TidingsError
        message = None
        try:
            message = context.renderer.message(job.delivery, job.lane, job.source, job.profile, job.device)
        except Exception as error:
            outcome = error if isinstance(error, TidingsError) else failure_from(error, self._provider.name)
        else:
            try:
                if job.source.options.has_attachments and job.lane.channel.takes_attachments:
                    submission_id = job.delivery.id[:SUBMISSION_LENGTH]
                    message.attachments = await context.db.read(submissions.attachments, submission_id)
                outcome = await self._provider.send(message)
                if type(outcome) is not Sent:
                    check_failure(outcome)
            except Exception as error:
                outcome = failure_from(error, self._provider.name)
        result = Result(job, outcome, context.clock.now())
        if type(outcome) is Sent:
            self._health.succeeded()
            if self._alarms.breaker_open:
                self._alarms.after_recovery()
        else:
            self._judge(result, message)
        self._on_result(result)
        self.bulk_count -= not job.lane.urgent
        self.count -= 1
        if not self.count:
            self._none_left.set()
        self._on_room()

    def _judge(self, result: Result, message: Message | None) -> None:
        job, outcome = result.job, result.outcome
        assert not isinstance(outcome, Sent)
        detail = outcome.detail
        if self._context.config.rules_of(job.lane.category).sensitive:
            detail = without_secrets(detail, job.source.data, message and message.content)
        detail = storable(detail)
        if not isinstance(outcome, Failure):
            result.outcome = TidingsError(outcome.code, detail)
            self._health.untried(result.at)
            return

        delivery = job.delivery
        result.outcome = replace(outcome, detail=detail)
        # The provider's last error outlives the recipient's data.
        impersonal = replace(outcome, detail=masked(detail, [delivery.address or ""], "[address]"))
        recipient = str(delivery.user_number or delivery.address_key)
        first_try = not (delivery.attempts or delivery.unknown_outcomes)
        result.excused = self._health.failed(impersonal, recipient, first_try=first_try, now=result.at)
        self._alarms.after_failure(outcome.fault, result.at)


def _after_turns(turns: int, callback: Callable[[], None]) -> None:
    if turns:
        asyncio.get_running_loop().call_soon(_after_turns, turns - 1, callback)
    else:
        callback()
