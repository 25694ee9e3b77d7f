"""Commands on the project's checks, permissions and spending."""

import asyncio

from backtrail.core.base import Base
from backtrail.protocol.checks import Check, CheckRun, Setup
from backtrail.protocol.permissions import Permissions
from backtrail.protocol.spending import Statement
from backtrail.protocol.steps import Step


class Checking(Base):
    async def checks(self) -> Setup | None:
        """The checks and formatters that the person has confirmed, if they have."""
        checks = self._project.checks
        return checks.setup if checks.is_confirmed else None

    async def detect_checks(self) -> Setup:
        """The checks and formatters that the project's files suggest."""
        return await self._project.checks.detect()

    async def confirm_checks(self, setup: Setup) -> None:
        """Let these checks and formatters run unasked from now on."""
        await self._project.checks.confirm(setup)

    async def run_checks(self, checks: tuple[Check, ...]) -> list[CheckRun]:
        """Run each check in full, with no model."""
        return await self._project.run_checks(checks)

    async def bisect(self, check: Check, consent: bool = False) -> Step:
        """The step that broke a check. Without a sandbox, it needs `consent`."""
        return await self._project.bisect(check, consent)

    async def permissions(self) -> Permissions:
        """What the model may do unasked."""
        return self._project.commands.permissions

    async def permit(self, permissions: Permissions) -> None:
        """Set the folder's mode, its trust, and what is always allowed."""
        await self._project.commands.permit(permissions)

    async def sandbox(self) -> tuple[bool, str]:
        """Whether the model's commands run in a sandbox, and if not, why."""
        support = await self._project.commands.sandbox()
        return support.sandbox, support.why

    async def usage(self, chat: int | None = None) -> tuple[Statement, float, int]:
        """What was spent, and a turn's budget in dollars and in tokens."""
        project = self._project
        statement = await asyncio.to_thread(project.ledger.statement, await self._chat_if(chat))
        return statement, project.settings.budget, project.settings.token_budget
