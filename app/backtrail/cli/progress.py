"""Events as lines of text. The model's words go to standard output; the rest is commentary."""

import json
import sys
from argparse import Namespace
from contextlib import suppress

from backtrail.cli.reading import step_data, step_line
from backtrail.cli.session import warn, write
from backtrail.protocol.events import (
    Activity,
    CommandOutput,
    Event,
    Indexing,
    MessageAdded,
    StepAdded,
    Streamed,
    Trouble,
)
from backtrail.protocol.messages import Reply, ToolResult, describe_call
from backtrail.protocol.models import Retrying, TextDelta


class Progress:
    def __init__(self, arguments: Namespace) -> None:
        self._command, self._json = arguments.command, arguments.json
        self._mid_line = False
        self._activity = ""

    def show(self, event: Event) -> None:
        with suppress(BrokenPipeError):  # nobody is reading; the work goes on
            self._show(event)

    def _show(self, event: Event) -> None:
        match event:
            case Streamed(progress=TextDelta(text, thinking=False)) if not self._json:
                write(text, end="")
                self._mid_line = not text.endswith("\n")
            case Streamed(progress=Retrying(cause, seconds)):
                self._remark(f"{cause} Trying again in {seconds:g} s.")
            case CommandOutput(text=text):
                write(text, end="", stream=sys.stderr)
            case MessageAdded(message) if isinstance(reply := message.body, Reply):
                self._end_line()
                for call in reply.calls:
                    warn(f"· {' '.join(describe_call(call))}")
            case MessageAdded(message) if isinstance(result := message.body, ToolResult):
                if result.failed and not result.step:
                    self._remark(f"  failed: {result.text.partition(chr(10))[0]}")
            case StepAdded(step) if step.changes and not step.quiet:
                if self._command == "watch":
                    write(json.dumps(step_data(step)) if self._json else step_line(step))
                elif self._command in ("run", "ask", "resume"):
                    self._remark(step_line(step))
            case Activity(text=text) if text != self._activity:
                self._activity = text
                if text.startswith("Waiting"):
                    self._remark(f"{text}…")
            case Indexing(done, total, finished) if sys.stderr.isatty() and not self._mid_line:
                if finished or total > 2_000:
                    line = "" if finished else f"Indexing {done:,} of {total:,} files"
                    print(f"\x1b[K{line}\r", end="", file=sys.stderr, flush=True)
            case Trouble(cause, action):
                self._remark(f"backtrail: {cause} {action}")

    def _remark(self, text: str) -> None:
        self._end_line()
        warn(text)

    def _end_line(self) -> None:
        if self._mid_line:
            write("")
            self._mid_line = False
