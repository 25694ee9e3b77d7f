"""What the gateway needs from a source of replies."""

from collections.abc import Callable
from typing import Protocol

from backtrail.protocol.messages import Prompt, Reply
from backtrail.protocol.models import TextDelta

Show = Callable[[TextDelta], None]


class Adapter(Protocol):
    async def reply(self, model: str, prompt: Prompt, show: Show) -> Reply:
        """Ask once, showing text as it comes. Raises ModelError; the gateway owns retries."""

    async def close(self) -> None:
        """Let go of any connections."""


class ApiAdapter(Adapter, Protocol):
    """An adapter with a server behind it."""

    async def models(self) -> list[str]:
        """The names of the server's chat models."""
