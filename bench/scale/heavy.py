"""Messages that are heavy in bytes or in time."""

import os
import time
from base64 import b64encode

from bench import loads
from bench.scale.site import Site
from bench.sinks import MailApiSink, MailSink
from bench.suite import Figures

_MAILS = 50
_FILE_BYTES = 10_000_000
_APIS = {
    "ses": 'region = "eu-west-1"\naccess_key_id = "id"\nsecret_access_key = "secret"',
    "sendgrid": 'api_key = "key"',
    "postmark": 'api_key = "key"',
    "mailgun": 'api_key = "key"\ndomain = "example.com"',
    "resend": 'api_key = "key"',
}
_ROW = "<tr><td>{{ row }}</td><td>{{ user.name }}</td><td>{{ (row * 1.19) | currency('EUR') }}</td></tr>"


def attachments(site: Site) -> Figures:
    """Through each email adapter, fifty mails of 10 MB fall due together."""
    node, relay, api = site.node, MailSink(site.rig), MailApiSink(site.rig)
    files = [{"filename": "scan.pdf", "content": b64encode(os.urandom(_FILE_BYTES)).decode()}]
    adapters = {"smtp": (relay, relay.smtp(20))} | {
        name: (api, api.provider(name, each)) for name, each in _APIS.items()
    }
    figures = {}
    for name, (sink, settings) in adapters.items():
        site.restart(settings)
        node.call(
            "PUT", "/v1/templates/scan", {"category": "transactional", "email": {"subject": "s", "text": "t"}}
        )
        node.call("POST", "/v1/providers/mail/pause")
        total = sink.received() + _MAILS
        for number in range(_MAILS):
            request = {"idempotency_key": f"{name}-{number}", "template": "scan", "attachments": files}
            node.call("POST", "/v1/notifications", request | {"to": {"email": f"u{number}@example.com"}})
        node.call("POST", "/v1/providers/mail/resume")
        sink.wait_until(total, 120)
        sink.require_exactly(total)
        figures[f"peak MB, {name}"] = node.peak_memory_mb()
    return figures


def slow_template(site: Site) -> Figures:
    """Critical pushes are timed while a campaign mails a long table."""
    node, relay = site.node, MailSink(site.rig)
    node.call("PATCH", "/v1/users/u0", {"email": "u0@example.com"})
    site.populate(f'public_url = "{node.url}"\n{site.sink.fcm()}{relay.smtp(20)}')
    figures = {}
    for rows in (1000, 4000):
        html = f"<table>{{% for row in rows %}}{_ROW}{{% endfor %}}</table>"
        node.call(
            "PUT", "/v1/templates/sale", {"category": "marketing", "email": {"subject": "s", "html": html}}
        )
        request = loads.campaign_request() | {"data": {"rows": list(range(rows))}}
        before, began = relay.received(), time.monotonic()
        campaign_id = node.call("POST", "/v1/campaigns", request)["campaign_id"]
        waits = loads.probe(site.sink, node, lambda: True, every=0.25, most=60)
        seconds = time.monotonic() - began
        figures |= {
            f"{rows:,} rows, emails/s": (relay.received() - before) / seconds,
            f"{rows:,} rows, critical p50 ms": loads.percentile(waits, 50),
            f"{rows:,} rows, critical max ms": max(waits),
        }
        node.call("POST", f"/v1/campaigns/{campaign_id}/cancel")
    return figures
