"""`backtrail local`."""

import asyncio
import sys
from argparse import Namespace
from pathlib import Path

import msgspec

from backtrail.cli.console import DONE, INTERRUPTED, agrees, report_error, warn, write
from backtrail.models.local import PROVIDER, catalogue, library, memory
from backtrail.models.local.download import download
from backtrail.models.local.hub import look_up
from backtrail.models.local.memory import amount
from backtrail.protocol.errors import BacktrailError, NeedsConsent


def run_command(arguments: Namespace) -> int:
    try:
        if arguments.download is not None:
            asyncio.run(_download(arguments.download, arguments.yes))
        elif arguments.add:
            warn(f"Use it with --model {library.add(Path(arguments.add))}")
        elif arguments.remove:
            library.remove(arguments.remove.removeprefix(f"{PROVIDER}/"))
    except BacktrailError as error:
        return report_error(error, arguments)
    except KeyboardInterrupt:
        warn("\nStopped. The same command goes on from here.")
        return INTERRUPTED
    _list(arguments.json)
    return DONE


def _list(as_json: bool) -> None:
    kept, best = library.kept(), catalogue.suggested(memory.total())
    if as_json:
        write(msgspec.json.encode({"models": kept, "suggested": best.name}).decode())
        return
    for model in kept:
        write(f"{model.choice}  {amount(model.size)}, {model.state}  {model.path}")
    write(f"To download, with `backtrail local --download NAME` ({best.name} suits this computer):")
    for source in catalogue.CATALOGUE:
        write(f"  {source.name:17}{source.memory_gb:3} GB of memory  {source.remark}")


async def _download(text: str, agreed: bool) -> None:
    text, total = text.removeprefix(f"{PROVIDER}/"), memory.total()
    source = catalogue.source_of(text) if text else catalogue.suggested(total)
    if not any(model.name == source.name and model.usable for model in library.kept()):
        remote = await look_up(source)
        warn(f"{source.repository}: {amount(remote.size)}, licence {remote.licence}.")
        if not source.suits(total) or remote.size > total:
            warn(f"It may not fit in this computer's {amount(total)} of memory.")
        if not agreed and not await agrees("Download it?"):
            raise NeedsConsent("Nothing was downloaded.", "Pass --yes to agree.")
        live, shown = sys.stderr.isatty(), -1

        def tell(have: int) -> None:
            nonlocal shown
            percent = 100 * have // remote.size
            if shown != (shown := percent if live else percent // 10):
                text = f"{percent:3}%  {amount(have)} of {amount(remote.size)}  "
                write(text, "\r" if live and percent < 100 else "\n", sys.stderr)

        await download(remote, tell)
    warn(f"Use it with --model {PROVIDER}/{source.name}")
