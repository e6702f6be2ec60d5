"""Traffic whose outcome depends on state between messages: digests, steps, receipts and limits."""

import asyncio
import json
from collections import defaultdict
from datetime import UTC, datetime

from standardwebhooks import Webhook
from support.process import webhook

from chaos.fleet import LIMITED_CHANNEL, RATE
from chaos.gateway import DOOMED
from chaos.judge import Message, digest_faults, fallback_faults, rate_faults
from chaos.workloads import Workload

_TEXT = {"text": "{{ label }}"}


def request(template, channels, to, label):
    return {
        "idempotency_key": label,
        "user": {"id": to, "addresses": dict.fromkeys(channels, to)},
        "template": template,
        "data": {"label": label},
    }


class Digests(Workload):
    """Sends events for digests, and keeps sending while their windows close."""

    async def prepare(self):
        self._events = set()
        text = "{% for item in items %}{{ item.label }} {% endfor %}"
        await self.put("comments", digest={"window": "300ms"}, pager={"text": text})

    async def drive(self, round_number):
        readers = [f"reader-{round_number}-{i}" for i in range(1 + self.size // 10)]
        for wave in range(10):
            events = {to: f"comment-{wave}-{to}" for to in readers}
            self._events |= {Message("pager", to, label) for to, label in events.items()}
            await self.send_all([request("comments", ["pager"], *each) for each in events.items()])
            await asyncio.sleep(self.chance.uniform(0, 0.4))

    async def faults(self, calls):
        digests = [call for call in calls if call.message in self._events]
        self.expected = {call.message for call in digests}
        return digest_faults(self._events, digests)


class Steps(Workload):
    """Sends two kinds of steps: a fallback from a rejection, and a follow-up whose wait spans a crash."""

    async def prepare(self):
        self._fallbacks = set()
        for name, later in (("fallback", {"unless": "sent"}), ("follow-up", {"after": "2s"})):
            steps = [{"channel": "pager"}, {"channel": "radio", **later}]
            await self.put(name, steps=steps, pager=_TEXT, radio=_TEXT)

    async def drive(self, round_number):
        requests = []
        for i in range(self.size):
            template, fate = (
                self.chance.choice(["fallback", "follow-up"]),
                self.chance.choice([DOOMED, "step"]),
            )
            to, label = f"rider-{i}", f"{fate}-{round_number}-{i}"
            self.expected.add(Message("pager", to, label))
            (self._fallbacks if template == "fallback" else self.expected).add(Message("radio", to, label))
            requests.append(request(template, ["pager", "radio"], to, label))
        await self.send_all(requests)

    async def faults(self, calls):
        self.expected |= self._fallbacks & {call.message for call in calls}
        return fallback_faults(self._fallbacks, "pager", calls)


class Receipts(Workload):
    """Posts each receipt twice, as soon as the message arrives. Nothing may go to an address that bounced."""

    async def prepare(self):
        self._reports = {}
        self._reporting = []
        self._wrong = []
        self._signer = Webhook(webhook("pager", "")["secret"])
        self._few_at_once = asyncio.Semaphore(4)
        self.fleet.gateway.listeners.append(self._on_call)
        await self.put("parcel", pager=_TEXT)

    async def drive(self, round_number):
        requests = []
        for i in range(1 + self.size // 3):
            to = label = f"parcel-{round_number}-{i}"
            self.expected.add(Message("pager", to, label))
            self._reports[label] = self.chance.choice(
                [["delivered"], ["sent", "delivered"], ["delivered", "bounced"]]
            )
            self.chance.shuffle(self._reports[label])
            requests.append(request("parcel", ["pager"], to, label))
        await self.send_all(requests)

    async def finished(self):
        return all(each.done() for each in self._reporting)

    async def faults(self, calls):
        for delivery_id, status in await asyncio.gather(*self._reporting):
            path = f"/v1/notifications/{delivery_id.partition('-')[0]}"
            [delivery] = (await self.fleet.call("GET", path))["deliveries"]
            if delivery["status"] != status:
                self._wrong.append(f"{delivery_id} is {delivery['status']}, and was reported as {status}")
        return self._wrong if self._reporting else ["no receipt was posted"]

    def _on_call(self, call):
        if call.answer == "accepted" and (reports := self._reports.pop(call.message.label, None)):
            self._reporting.append(asyncio.create_task(self._report(call, reports)))

    async def _report(self, call, reports):
        async with self._few_at_once:
            for status in [*reports, reports[0]]:
                await self._post({"id": call.id, "status": status})
            later = call.message._replace(label=f"after-{call.message.label}")
            if "bounced" not in reports:
                self.expected.add(later)
            await self.send_all([request("parcel", ["pager"], later.to, later.label)])
        return call.id, "failed" if "bounced" in reports else "delivered"

    async def _post(self, receipt):
        body, now = json.dumps({"receipts": [receipt]}), datetime.now(UTC)
        headers = {
            "webhook-id": "r",
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign("r", now, body),
        }
        await self.fleet.call("POST", "/callbacks/pager", content=body, headers=headers)


class Limits(Workload):
    """Sends at once what the provider's rate and one user's limit let through in five seconds."""

    weight = 0
    _PER_USER = 4
    settings = {"limits": {LIMITED_CHANNEL: {"per_user": f"{_PER_USER}/s"}}}

    async def prepare(self):
        await self.put("alarm", **{LIMITED_CHANNEL: _TEXT})

    async def drive(self, round_number):
        users = [f"popular-{round_number}"] * (6 * self._PER_USER)
        users += [f"neighbour-{i}" for i in range(5 * RATE - len(users))]
        messages = [Message(LIMITED_CHANNEL, to, f"alarm-{round_number}-{i}") for i, to in enumerate(users)]
        self.expected.update(messages)
        await self.send_all([request("alarm", [each.channel], each.to, each.label) for each in messages])

    async def faults(self, calls):
        limited = [call for call in calls if call.message.channel == LIMITED_CHANNEL]
        faults = rate_faults("the provider", [call.at for call in limited], RATE)
        firsts = defaultdict(dict)
        for call in limited:
            firsts[call.message.to].setdefault(call.id, call.at)
        for to, times in firsts.items():
            faults += rate_faults(to, list(times.values()), self._PER_USER, burst=self._PER_USER)
        return faults
