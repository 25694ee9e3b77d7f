"""Which model a door means."""

from collections.abc import Callable, Iterable, Mapping

from backtrail.agent.run import Workshop
from backtrail.chat.tree import Chat
from backtrail.models import discover, keys, parse_model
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
        self._found: ModelChoice | None = None

    async def meant(
        self, name: str, chat: Chat | None, variables: Mapping[str, str] | None
    ) -> ModelChoice:
        """The one named, else the chat's, the window's, or the environment's.

        `variables` are those of the door's own environment, if it is another process.
        """
        choice = await self._pick(name, chat)
        if variables is None:
            return choice
        self._workshop.timeline.secrets.add_environment(variables)
        return keys.as_seen_from(variables, choice)

    async def _pick(self, name: str, chat: Chat | None) -> ModelChoice:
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
        if not (chosen or self._found) and (offers := await discover(local_servers=())):
            self._found = offers[0].choice
            self._workshop.emit(Trouble(f"Using {self._found}."))
        if choice := chosen or self._found:
            return choice
        raise NoModel(
            "No model is chosen.", "Pass --model PROVIDER/NAME, or choose one in the window."
        )
