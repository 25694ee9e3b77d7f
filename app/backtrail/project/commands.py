"""What a door may know and decide about commands: permissions, the sandbox and jobs."""

from asyncio import to_thread

from backtrail.agent.shell import Shell
from backtrail.agent.threads import to_the_end
from backtrail.processes.sandbox import Support, support
from backtrail.protocol.permissions import Permissions


class Commands:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell

    @property
    def permissions(self) -> Permissions:
        return self._shell.permissions

    async def permit(self, permissions: Permissions) -> None:
        await to_the_end(self._shell.permit, permissions)

    async def sandbox(self) -> Support:
        return await to_thread(support)

    async def output(self, job: int, most_lines: int = 200) -> str:
        """The end of a command's output, with secret values masked."""
        if (command := self._shell.jobs.get(job)) is None:
            return ""

        def read() -> str:
            _, total = command.lines(0, 0)
            lines, _ = command.lines(max(0, total - most_lines), most_lines)
            return self._shell.mask("\n".join(lines))

        return await to_thread(read)

    @property
    def has_jobs(self) -> bool:
        return bool(self._shell.jobs.running())

    async def stop_all(self, chat: int) -> None:
        await self._shell.jobs.stop_all(chat)

    async def stop(self, job: int) -> None:
        await self._shell.jobs.stop(job)
