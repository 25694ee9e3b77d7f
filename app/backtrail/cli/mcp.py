"""`backtrail mcp`."""

import asyncio
import json
import sys
from argparse import Namespace
from pathlib import Path
from textwrap import indent, shorten

import msgspec

from backtrail.cli.console import (
    DONE,
    FAILED,
    INTERRUPTED,
    agrees,
    has_terminal,
    report_error,
    warn,
    write,
)
from backtrail.project.mcp import opened, summary
from backtrail.protocol.errors import BacktrailError, NeedsConsent
from backtrail.timeline.folders import checked_folder
from backtrail.tools.mcp.entries import own_file
from backtrail.tools.mcp.server import Status
from backtrail.tools.mcp.servers import McpServers


def run_command(arguments: Namespace) -> int:
    try:
        return asyncio.run(_run(arguments))
    except BacktrailError as error:
        return report_error(error, arguments)
    except KeyboardInterrupt:
        warn("Stopped.")
        return INTERRUPTED


async def _run(given: Namespace) -> int:
    async with opened(checked_folder(given.project or Path())) as servers:
        if given.add:
            await servers.add(sys.stdin.read() if given.add == "-" else given.add)
        elif given.allow:
            await _allow(servers, given.allow)
        elif given.enable or given.disable:
            await servers.enable(given.enable or given.disable, bool(given.enable))
        await servers.ready()
        report = await servers.report()
    if given.json:
        print(json.dumps(msgspec.to_builtins(report)), flush=True)
    else:
        nothing = f"No MCP server is configured. Add one with --add, or in {own_file()}."
        write("\n\n".join([*map(_described, report.servers), *report.errors]) or nothing)
    return FAILED if report.errors or any(s.state == "failed" for s in report.servers) else DONE


async def _allow(servers: McpServers, name: str) -> None:
    await servers.refresh()
    if not (seen := next((s for s in (await servers.report()).servers if s.name == name), None)):
        raise BacktrailError(f"There is no MCP server {name}.", "See `backtrail mcp`.")
    if seen.state == "not allowed":
        warn(f"{name}, in {seen.file}:\n{indent(seen.command, '  ')}\n{seen.warning}")
        # With no terminal, naming it on the command line is the person's word.
        if has_terminal() and not await agrees("Allow it?"):
            raise NeedsConsent(f"{name} was not allowed.")
        await servers.allow(seen)


def _described(status: Status) -> str:
    lines = [f"From {status.file}", status.command]
    if status.state == "not allowed":
        lines += [status.warning, f"Allow it with `backtrail mcp --allow {status.name}`."]
    lines += [f"- {name}: {shorten(text, 80)}" for name, text in status.tools.items()]
    if status.output:
        lines += ["Its last error output:", *(f"  {s}" for s in status.output.splitlines()[-15:])]
    return f"{status.name}: {summary(status)}\n" + indent("\n".join(lines), "  ")
