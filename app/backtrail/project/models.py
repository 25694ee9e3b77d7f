"""Which model a door means."""

from collections.abc import Callable, Iterable

from backtrail.agent.run import Workshop
from backtrail.chat.tree import Chat
from backtrail.models import discover, parse_model
from backtrail.models.providers import JOINED
from backtrail.project import sample
from backtrail.protocol.errors import BacktrailError, NoModel, WrongUsage
from backtrail.protocol.events import Trouble
from backtrail.protocol.messages import Reply
from backtrail.protocol.models import ModelChoice


class Models:
    def __init__(
        self, workshop: Workshop, added: Callable[[], Iterable[str]], is_sample: bool
    ) -> None:
        self._workshop, self._added, self._is_sample = workshop, added, is_sample
        self._found: dict[frozenset[tuple[str, str]], ModelChoice] = {}  # by environment

    async def meant(self, name: str, chat: Chat | None) -> ModelChoice:
        """The one named, else the chat's, the window's, or the environment's."""
        self._workshop.timeline.secrets.add_environment(variables := JOINED.get() or {})
        if name:
            try:
                return parse_model(name, self._added())
            except BacktrailError as error:
                raise WrongUsage(error.cause, error.action) from error
        bodies = (message.body for message in reversed(chat.branch if chat else ()))
        earlier = next((body.model for body in bodies if isinstance(body, Reply)), "")
        chosen = self._workshop.settings().model
        if self._is_sample and earlier in ("", str(sample.MODEL)):
            return sample.MODEL
        if earlier not in ("", str(chosen), str(sample.MODEL)):
            return parse_model(earlier, self._added())
        found = self._found.get(environment := frozenset(variables.items()))
        if not (chosen or found) and (offers := await discover(local_servers=())):
            found = self._found[environment] = offers[0].choice
            self._workshop.emit(Trouble(f"Using {found}."))
        if choice := chosen or found:
            return choice
        raise NoModel(
            "No model is chosen.", "Pass --model PROVIDER/NAME, or choose one in the window."
        )
