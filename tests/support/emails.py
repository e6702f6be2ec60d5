import json

from tidings.model.message import Callback, Message


def an_email(to="ada@example.com", *, id="d-1", attachments=(), unsubscribe_url=None, **content):
    return Message(
        id,
        "n-1",
        "42",
        "email",
        to,
        {
            "subject": "Hello",
            "text": "Hi there",
            **{key.rstrip("_"): value for key, value in content.items()},
        },
        created_at=1_800_000_000_000,
        attachments=tuple(attachments),
        unsubscribe_url=unsubscribe_url,
    )


def from_a_template(server):
    """For a `Row`: an email with a sender of its own."""
    return an_email(from_="offers@news.example.org")


def a_callback(body, headers=None):
    """`body` is bytes, or what to write as JSON."""
    raw = body if isinstance(body, bytes) else json.dumps(body).encode()
    return Callback("https://notify.example.com/callbacks/vendor", headers or {}, raw)
