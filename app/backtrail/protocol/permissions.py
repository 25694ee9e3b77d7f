"""What the person lets the model do in one project without asking."""

from typing import Literal

from backtrail.protocol.value import Value

Mode = Literal["default", "review", "ask"]  # review: approve each edit; ask: read-only
MODE_NAMES: dict[Mode, str] = {"default": "Edit", "review": "Review each edit", "ask": "Ask only"}
Access = Literal["network", "git", "ignored", "all"]
ACCESS_WORDS: dict[Access, str] = {
    "network": "the network, and services on this machine",
    "git": "writing to Git",
    "ignored": "writing to ignored folders",
    "all": "everything that you can do, outside the sandbox",
}
TOOL = "tool:"  # starts the prefix of a grant that is for a tool


class Grant(Value, frozen=True):
    """Simple commands that start with these words may run, with this much access."""

    prefix: str
    access: tuple[Access, ...] = ()


class Permissions(Value, frozen=True):
    mode: Mode = "default"
    grants: tuple[Grant, ...] = ()
    trusted: bool = False  # the project's own programs may start unasked, outside the sandbox


class Job(Value, frozen=True):
    number: int
    command: str
