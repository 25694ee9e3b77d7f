"""What a door may know and decide about the project's checks and formatters."""

from asyncio import to_thread

from backtrail.agent.checks.checker import Checker
from backtrail.agent.threads import to_the_end
from backtrail.protocol.checks import Check, Setup


class Checks:
    def __init__(self, checker: Checker) -> None:
        self._checker = checker

    @property
    def setup(self) -> Setup:
        """What the person has confirmed."""
        return self._checker.confirmed or Setup()

    @property
    def is_confirmed(self) -> bool:
        return self._checker.confirmed is not None

    async def detect(self) -> Setup:
        return await to_thread(self._checker.detect)

    async def confirm(self, setup: Setup) -> None:
        await to_the_end(self._checker.confirm, setup)

    async def seconds(self, check: Check) -> float | None:
        return await to_thread(self._checker.seconds, check)
