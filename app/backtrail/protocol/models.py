"""Which model to ask, and what it sends while it answers."""

from backtrail.protocol.value import Value


class ModelChoice(Value, frozen=True):
    provider: str  # "anthropic", "openai" or "openai-compatible"
    name: str
    base_url: str | None = None  # None: from the environment, else the provider's own

    def __str__(self) -> str:
        return f"{self.provider}/{self.name}"


class TextDelta(Value, frozen=True, tag="text"):
    text: str
    thinking: bool = False


class Retrying(Value, frozen=True, tag="retrying"):
    """The reply so far is void. Another try follows after the wait."""

    cause: str
    seconds: float


Progress = TextDelta | Retrying
