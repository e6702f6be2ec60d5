"""A claimed delivery with all that sending it needs, and what came of the call."""

from msgspec import Struct

from tidings.engine.content.rendering import RenderInput
from tidings.model.delivery import Delivery, Lane
from tidings.model.errors import TidingsError
from tidings.model.message import Outcome
from tidings.model.user import Device, Profile


class Attempt(Struct, gc=False):
    delivery: Delivery
    lane: Lane
    render_input: RenderInput
    profile: Profile | None
    device: Device | None
    claim: int

    @property
    def has_attachments(self) -> bool:
        return self.render_input.options.has_attachments and self.lane.channel.takes_attachments


class AttemptResult(Struct, gc=False):
    attempt: Attempt
    outcome: Outcome | TidingsError | None
    """An error means that the message could not be built. None means that it goes back in line untried."""
    at: int
    excused: bool = False
    """The provider is to blame, so no attempt is spent."""
