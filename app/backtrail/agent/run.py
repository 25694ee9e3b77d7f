"""One chat at work."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from backtrail.agent.board import Board
from backtrail.agent.checks.checker import Checker
from backtrail.agent.checks.options import Options
from backtrail.agent.checks.trials import Trials
from backtrail.agent.commands import Desk
from backtrail.agent.extensions import Extensions
from backtrail.agent.floor import Floor
from backtrail.agent.shell import Shell
from backtrail.agent.spending import Ledger
from backtrail.agent.threads import to_the_end
from backtrail.chat.tree import Chat, Chats
from backtrail.code.servers import Servers
from backtrail.models import Gateway
from backtrail.protocol.checks import Setup
from backtrail.protocol.errors import NoModel
from backtrail.protocol.events import Event
from backtrail.protocol.messages import Body, Prompt, Reply, ToolResult
from backtrail.protocol.models import ModelChoice, Profile, Progress, Role
from backtrail.protocol.steps import Step
from backtrail.protocol.terms import Terms
from backtrail.protocol.value import printable
from backtrail.settings.config import Settings
from backtrail.timeline.timeline import Timeline


@dataclass(frozen=True)
class Workshop:
    """The parts of one open folder that its chats share."""

    timeline: Timeline
    gateway: Gateway
    servers: Servers
    board: Board
    shell: Shell
    checker: Checker
    trials: Trials
    options: Options
    floor: Floor
    ledger: Ledger
    chats: Chats
    extensions: Extensions
    settings: Callable[[], Settings]  # they may change during a run
    emit: Callable[[Event], None]


@dataclass(frozen=True)
class Run(Workshop):
    chat: Chat
    terms: Terms
    parent: Chat | None = None  # of a side chat: the one that pays, and hears what it is doing
    reworded: Callable[[str], str] | None = None  # by the middleware around one call

    @cached_property
    def desk(self) -> Desk:
        return Desk(self.timeline, self.emit, (self.parent or self.chat).id)

    def beside(self, side: Chat) -> "Run":
        terms = replace(self.terms, setup=Setup())
        return dataclasses.replace(self, chat=side, terms=terms, parent=self.chat)

    def profile(self, role: Role) -> Profile:
        return self.settings().roles.get(role, Profile())

    def model(self, role: Role) -> ModelChoice:
        own = None if role == "coder" else self.profile(role).model  # the coder's is the chat's
        if not (choice := own or self.terms.model):
            raise NoModel("No model is chosen.", "Choose one, and go on.")
        chats = self.terms.model  # a profile names no address, so it means that of the chat's
        same = chats and chats.provider == choice.provider and not choice.base_url
        return replace(choice, base_url=chats.base_url) if chats and same else choice

    async def ask(
        self,
        role: Role,
        prompt: Prompt,
        show: Callable[[Progress], None] = lambda _: None,
        purpose: str = "",
    ) -> Reply:
        """Every request of a run passes here, so each is counted and held to the cap."""
        profile = self.profile(role)
        prompt = replace(
            prompt, effort=profile.effort, max_tokens=prompt.max_tokens or profile.max_tokens
        )
        if role != "coder" and profile.instructions:  # the coder is told in its chat
            prompt = replace(
                prompt, instructions=f"{prompt.instructions}\n\n{profile.instructions}"
            )
        payer, terms = self.parent or self.chat, self.terms
        account = self.ledger.account(payer, terms.budget, purpose or role, terms.token_budget)
        return await self.gateway.reply(self.model(role), prompt, show, account)

    async def record(self, *bodies: Body) -> None:
        await to_the_end(self.chat.append, *bodies)

    def result(
        self,
        call: str,
        text: str,
        failed: bool = False,
        step: Step | None = None,
        saw: dict[str, str] | None = None,
    ) -> ToolResult:
        """Every result passes here, so no secret value gets into one."""
        text = self.reworded(text) if self.reworded else text
        text, changed = self.timeline.secrets.mask(printable(text)), bool(step and step.changes)
        return ToolResult(call, text, failed, step.id if step else None, saw or {}, changed)
