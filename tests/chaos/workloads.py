"""The traffic. To cover another feature, add a `Workload` to `WORKLOADS` in run.py."""

import asyncio
from abc import ABC, abstractmethod

from chaos.fleet import CHANNELS
from chaos.judge import Message

_CALLERS = 8


class Workload(ABC):
    """Makes about `size` deliveries a round, and notes in `expected` what must reach the provider."""

    weight = 1
    """Its part of the run's deliveries."""
    settings = {}
    """Added to every node's config."""

    def __init__(self, fleet, size, chance):
        self.fleet = fleet
        self.size = size
        self.chance = chance
        self.expected = set()

    def judges_alone(self, call):
        """Returns whether the promises that hold for every message do not fit this call."""
        return False

    @abstractmethod
    async def prepare(self): ...

    @abstractmethod
    async def drive(self, round_number): ...

    async def finished(self):
        """Returns whether it will make no more deliveries. The run itself waits for those that are open."""
        return True

    async def faults(self, calls):
        """Returns what is wrong beyond the promises that hold for every message."""
        return []

    async def put(self, name, **template):
        await self.fleet.call("PUT", f"/v1/templates/{name}", {"category": "transactional", **template})

    async def send_all(self, requests):
        for start in range(0, len(requests), 250):
            batch = {"notifications": requests[start : start + 250]}
            while refused := [
                result
                for result in (await self.fleet.call("POST", "/v1/notifications/batch", batch))["results"]
                if "code" in result
            ]:
                assert all(result["status"] == 503 for result in refused), refused
                await asyncio.sleep(0.1)

    async def put_template(self, name, category):
        content = {channel: {"text": "{{ label }} for {{ user.name }}"} for channel in CHANNELS}
        await self.put(name, category=category, **content)


class Campaigns(Workload):
    """Starts one campaign a round, on every channel, asked for by two callers at once."""

    weight = 15

    async def prepare(self):
        self._members = [f"member-{i}" for i in range(max(1, self.size // len(CHANNELS)))]
        self._labels = {}
        await self.put_template("sale", "marketing")
        await self._name_members(self._members, "Ada")

    async def drive(self, round_number):
        label = f"campaign-{round_number}"
        self.expected |= {Message(channel, to, label) for channel in CHANNELS for to in self._members}
        audience = {"where": {"member": True}}
        body = {"idempotency_key": label, "template": "sale", "data": {"label": label}, "audience": audience}
        for answer in await asyncio.gather(*(self.fleet.call("POST", "/v1/campaigns", body) for _ in "ab")):
            self._labels[answer["campaign_id"]] = label
        # A repeat must have the content of the first attempt although the user has changed.
        await self._name_members(self._members[::4], f"Ada {round_number}")

    async def finished(self):
        return all(campaign["status"] == "finished" for campaign in (await self._campaigns()).values())

    async def faults(self, calls):
        faults = []
        for label, campaign in (await self._campaigns()).items():
            sent = len(
                {call.id for call in calls if call.message.label == label and call.answer == "accepted"}
            )
            counts, total = campaign["counts"], len(self._members) * len(CHANNELS)
            # A node that was killed may have taken the only acceptance with it, before a rejection.
            if counts["sent"] > sent or counts["sent"] + counts["failed"] != total:
                faults.append(f"{label} counts {counts}, and the provider accepted {sent} of {total}")
        return faults

    async def _campaigns(self):
        return {
            label: await self.fleet.call("GET", f"/v1/campaigns/{each}")
            for each, label in self._labels.items()
        }

    async def _name_members(self, members, name):
        for start in range(0, len(members), 250):
            users = [
                {
                    "id": to,
                    "name": name,
                    "attributes": {"member": True},
                    "addresses": dict.fromkeys(CHANNELS, to),
                }
                for to in members[start : start + 250]
            ]
            await self.fleet.call("POST", "/v1/users/batch", {"users": users})


class SingleSends(Workload):
    """Callers repeat a request when they get no answer, and now and then although they got one."""

    weight = 2

    async def prepare(self):
        self._answered_twice = []
        await self.put_template("order", "transactional")

    async def drive(self, round_number):
        requests = iter([self._request(f"single-{round_number}-{i}") for i in range(self.size)])

        async def caller():
            for body, times in requests:
                answers = [await self.fleet.call("POST", "/v1/notifications", body) for _ in range(times)]
                if len({answer["notification_id"] for answer in answers}) > 1:
                    self._answered_twice.append(body["idempotency_key"])

        await asyncio.gather(*(caller() for _ in range(_CALLERS)))

    async def faults(self, calls):
        return [f"the key {key} made two notifications" for key in self._answered_twice]

    def _request(self, label):
        channel, to = self.chance.choice(CHANNELS), f"customer-{self.chance.randrange(100)}"
        self.expected.add(Message(channel, to, label))
        body = {
            "idempotency_key": label,
            "user": {"id": to, "name": label, "addresses": dict.fromkeys(CHANNELS, to)},
            "template": "order",
            "data": {"label": label},
            "channels": [channel],
            "priority": self.chance.choice(["critical", "high", "normal"]),
        }
        return body, 2 if self.chance.random() < 0.1 else 1
