"""What the person sets for a chat's work."""

from typing import Annotated

from msgspec import Meta

from backtrail.protocol.checks import Setup
from backtrail.protocol.models import ModelChoice
from backtrail.protocol.value import Value


class Wishes(Value, frozen=True, forbid_unknown_fields=True):
    """As a door states them. What is left out is the chat's, the project's or the settings'."""

    model: str = ""  # PROVIDER/NAME
    budget: Annotated[float, Meta(ge=0)] | None = None
    token_budget: Annotated[int, Meta(gt=0)] | None = None
    approve: bool = False  # commands, edits and trials in the project
    setup: Setup | None = None
    must_pass: bool = False  # a check counts against the turn even if it failed before


class Terms(Value, frozen=True):
    """As a run is held to them."""

    model: ModelChoice | None
    budget: float  # US dollars for one turn
    approve_commands: bool = False
    setup: Setup = Setup()  # the checks and formatters that may run unasked
    token_budget: int | None = None  # None: that of the settings
