"""The model's commands: in the foreground, as background jobs, and their output on demand."""

import asyncio
from collections import Counter
from functools import partial

from backtrail.agent.run import Run
from backtrail.processes.commands import Command
from backtrail.processes.progress import without_progress
from backtrail.processes.sandbox import hint
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Intent, ToolCall
from backtrail.protocol.permissions import ACCESS_WORDS
from backtrail.protocol.steps import Step
from backtrail.protocol.value import counted
from backtrail.tools import tool

_MOST_NAMED, _MOST_CHARACTERS, _MOST_JOBS = 20, 24_000, 16


async def run_command(run: Run, call: ToolCall, request: tool.Run) -> None:
    if request.background and len(run.shell.jobs.running()) >= _MOST_JOBS:
        raise BacktrailError(
            f"{_MOST_JOBS} jobs are running already.", "Stop one with command_output."
        )
    run.desk.tell_if_indexing()
    command = await run.shell.command(request.command, access=request.access)
    number = run.shell.jobs.add(command, run.chat.id)
    if request.background:  # it runs beside the person's own work, so it gets no step
        await run.record(Intent(call.id))
        await run.shell.jobs.start(command)
        await run.record(
            await asyncio.to_thread(run.result, call.id, _account(run, number, command))
        )
        return

    def ended(step: Step) -> None:
        text = _account(run, number, command) + changed_files(step)
        run.chat.append(run.result(call.id, text, failed=command.status is None, step=step))

    draft, intend = (
        Step("command", "", turn=run.chat.turn),
        partial(run.chat.append, Intent(call.id)),
    )
    await run.desk.run(command, request.seconds, draft, call.id, intend, ended, run.shell.jobs)
    found = await asyncio.to_thread(run.board.read, str(command.output)) if command.status else []
    run.board.post("command", found)


async def tend_job(run: Run, call: ToolCall, request: tool.Tend) -> None:
    jobs = run.shell.jobs
    if (command := jobs.get(request.number)) is None:
        raise BacktrailError(f"Command {request.number} is not kept. A restart forgets them all.")
    if request.stop:
        await jobs.stop(request.number)

    def read() -> str:
        _, total = command.lines(0, 0)
        start = request.start or max(1, total - request.lines + 1)
        lines, _ = command.lines(start - 1, request.lines)
        text = run.board.masked("\n".join(lines))[:_MOST_CHARACTERS]  # masked before it is cut
        return f"{text}\n[From line {start} of {total}. {_state(run, request.number, command)}]"

    await run.record(run.result(call.id, await asyncio.to_thread(read)))


def changed_files(step: Step | None) -> str:
    if not (paths := step.paths if step else []):
        return ""
    names = paths if len(paths) <= _MOST_NAMED else _by_folder(paths)
    named = ", ".join(names[:_MOST_NAMED] + ["…"] * (len(names) > _MOST_NAMED))
    return f"\n[It changed {counted(len(paths), 'file')}: {named}]"


def _by_folder(paths: list[str]) -> list[str]:
    """A folder that holds many is only counted, so that it crowds out no other change."""
    counts = Counter(path.partition("/")[0] for path in paths)
    crowded = {folder: count for folder, count in counts.items() if count > _MOST_NAMED // 2}
    others = [path for path in paths if path.partition("/")[0] not in crowded]
    return [f"{count:,} in {folder}/" for folder, count in crowded.items()] + others


def _account(run: Run, number: int, command: Command) -> str:
    output = without_progress(whole := str(command.output).rstrip())
    lines = [output, f"[{_state(run, number, command)}]"]
    if "characters left out]" in output or output != whole:
        lines.append(f"[Read the rest with command_output, number {number}.]")
    lacked = hint(whole) if command.status and command.confinement else ""
    if lacked in ACCESS_WORDS:
        lines.append(f'[The sandbox may be the cause. If so, run it with access ["{lacked}"].]')
    return "\n".join(filter(None, lines))


def _state(run: Run, number: int, command: Command) -> str:
    if number not in dict(run.shell.jobs.running()):
        return command.ending
    if command.status is None:
        return f"Running as job {number}"
    return f"{command.ending}. What it started is still running, as job {number}"
