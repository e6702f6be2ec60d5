"""The methods that the clients and the blocking embedded service share with `Tidings`."""

from typing import Generic

from tidings.client import operating, people, sending
from tidings.client.operation import Backend, Mode


class Surface(Generic[Mode]):
    def __init__(self, backend: Backend) -> None:
        self.notifications: sending.Notifications[Mode] = sending.Notifications("notifications", backend)
        self.campaigns: sending.Campaigns[Mode] = sending.Campaigns("campaigns", backend)
        self.events: sending.Events[Mode] = sending.Events("events", backend)
        self.templates: sending.Templates[Mode] = sending.Templates("templates", backend)
        self.users: people.Users[Mode] = people.Users("users", backend)
        self.preferences: people.Preferences[Mode] = people.Preferences("preferences", backend)
        self.topics: people.Topics[Mode] = people.Topics("topics", backend)
        self.inbox: people.Inbox[Mode] = people.Inbox("inbox", backend)
        self.blocks: people.Blocks[Mode] = people.Blocks("blocks", backend)
        self.imports: people.Imports[Mode] = people.Imports("imports", backend)
        self.dead_letters: operating.DeadLetters[Mode] = operating.DeadLetters("dead_letters", backend)
        self.providers: operating.Providers[Mode] = operating.Providers("providers", backend)
        self.keys: operating.Keys[Mode] = operating.Keys("keys", backend)
        self.sandbox: operating.Sandbox[Mode] = operating.Sandbox("sandbox", backend)
        self.monitor: operating.Monitor[Mode] = operating.Monitor("monitor", backend)
        self.hold: operating.Holds[Mode] = operating.Holds("hold", backend)
