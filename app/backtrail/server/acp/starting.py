"""`backtrail acp`."""

import asyncio
import sys
from argparse import Namespace
from contextlib import suppress

from backtrail.protocol.terms import Wishes
from backtrail.server.acp.agent import serve


def run_command(arguments: Namespace) -> int:
    if sys.stdin.isatty():
        print("This is for an editor to start. It waits for ACP; Ctrl+C ends it.", file=sys.stderr)
    wishes = Wishes(arguments.model, arguments.budget, arguments.token_budget)
    with suppress(KeyboardInterrupt, asyncio.CancelledError):
        asyncio.run(serve(wishes, not arguments.no_lsp, arguments.allow_broad))
    return 0
