"""`backtrail doctor`."""

import asyncio
import json
import textwrap
from argparse import Namespace
from pathlib import Path

from msgspec.structs import asdict

from backtrail.cli.console import DONE, FAILED, report_error, write
from backtrail.project.doctor import examine
from backtrail.protocol.errors import BacktrailError
from backtrail.timeline.folders import checked_folder


def run_command(arguments: Namespace) -> int:
    try:
        findings = asyncio.run(examine(checked_folder(arguments.project or Path())))
    except BacktrailError as error:
        return report_error(error, arguments)
    if arguments.json:
        print(json.dumps([asdict(finding) for finding in findings]), flush=True)
    area = ""
    for finding in () if arguments.json else findings:
        if area != (area := finding.area):
            write(area)
        write(f"  {finding.state:9}{finding.text}")
        if finding.fix:
            write(textwrap.indent(f"Fix: {finding.fix}", " " * 11))
    return FAILED if any(finding.state == "broken" for finding in findings) else DONE
