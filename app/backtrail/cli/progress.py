"""Events as lines of text. The model's words go to standard output; the rest is commentary."""

import json
import sys
from argparse import Namespace
from contextlib import suppress
from typing import TextIO

from backtrail.cli.checking import run_line
from backtrail.cli.console import warn, write
from backtrail.cli.reading import step_data, step_line
from backtrail.cli.session import TALKING
from backtrail.protocol.events import (
    Activity,
    CommandOutput,
    Event,
    Indexing,
    MessageAdded,
    StepAdded,
    Streamed,
    Tried,
    Trouble,
)
from backtrail.protocol.messages import (
    Checked,
    Checklist,
    Compacted,
    Effect,
    Intent,
    Message,
    Notice,
    Reply,
    Returned,
    ToolResult,
    describe_call,
)
from backtrail.protocol.models import Queued, Retrying, TextDelta
from backtrail.protocol.steps import Step
from backtrail.protocol.value import counted

_WATCHED = StepAdded | Indexing | Trouble


class Progress:
    def __init__(self, arguments: Namespace) -> None:
        self._command, self._json = arguments.command, arguments.json
        self._unended: TextIO | None = None  # the stream that is in the middle of a line
        self._calls: dict[str, str] = {}
        self._activity = ""

    def show(self, event: Event) -> None:
        with suppress(BrokenPipeError):  # nobody is reading; the work goes on
            self._show(event)

    def _show(self, event: Event) -> None:
        match event:
            case _ if self._command == "watch" and not isinstance(event, _WATCHED):
                pass
            case Streamed(progress=TextDelta(text, thinking=False)) if not self._json:
                write(text, end="")
                self._unended = None if text.endswith("\n") else sys.stdout
            case Streamed(progress=Retrying(cause, seconds)):
                self._remark(f"{cause} Trying again in {seconds:g} s.")
            case Streamed(progress=Queued(cause)) if cause:
                self._remark(f"{cause}.")
            case CommandOutput(text=text):
                write(text, end="", stream=sys.stderr)
                self._unended = None if text.endswith("\n") else sys.stderr
            case MessageAdded(message) if isinstance(reply := message.body, Reply | Effect):
                self._end_line()
                self._calls = {call.id: " ".join(describe_call(call)) for call in reply.asked}
            case MessageAdded(message) if isinstance(intent := message.body, Intent):
                self._announce(intent.call)
            case MessageAdded(message) if isinstance(result := message.body, ToolResult):
                self._announce(result.call)
                if result.failed and not result.step:
                    self._remark(f"  failed: {result.text.partition(chr(10))[0]}")
            case MessageAdded(message) if isinstance(checked := message.body, Checked):
                for run in checked.runs:
                    self._remark(f"· Checked{checked.occasion}: {run_line(run)}")
            case MessageAdded(message) if isinstance(notice := message.body, Notice):
                if notice.summary and notice.step is None:
                    self._remark(f"  told the model: {notice.summary}")
            case MessageAdded(message) if isinstance(checklist := message.body, Checklist):
                self._remark(str(checklist))
            case MessageAdded(Message(body=Returned(words, "critic"))):
                self._remark(f"· The critic: {words}")
            case MessageAdded(Message(body=Compacted(since=since))) if since:
                self._remark("· Compacted the chat")
            case StepAdded(step) if not step.quiet:
                self._show_step(step)
            case Activity(text=text) if text != self._activity:
                self._activity = text
                if not text:
                    self._end_line()
                elif text.startswith(("Waiting", "Trying")):
                    self._remark(f"{text}…")
            case Indexing(done, total, finished) if sys.stderr.isatty() and not self._unended:
                if finished or total > 2_000:
                    line = "" if finished else f"Indexing {done:,} of {total:,} files"
                    print(f"\x1b[K{line}\r", end="", file=sys.stderr, flush=True)
            case Tried(_, option, trial) if trial.running:
                self._remark(f"· Trying option {option}")
            case Trouble(cause, action):
                self._remark(f"backtrail: {cause} {action}".rstrip())

    def _announce(self, call: str) -> None:
        """When it starts, and not with the reply, so that what follows belongs to it."""
        if text := self._calls.pop(call, ""):
            self._remark(f"· {text}".rstrip())

    def _show_step(self, step: Step) -> None:
        if self._command == "watch":
            write(json.dumps(step_data(step)) if self._json else step_line(step))
        elif step.kind == "check" and not step.changes:
            self._end_line()
        elif step.author == "command":
            ending = "ended early" if step.status is None else f"exit status {step.status}"
            changed = f"; step {step.id} changed {counted(len(step.paths), 'file')}"
            self._remark(f"  {ending}{changed * bool(step.changes)}")
        elif step.author == "model":
            self._remark(f"  step {step.id}: {step.title}")
        elif self._command in TALKING:
            self._remark(f"Recorded your change as step {step.id}: {step.title}")

    def _remark(self, text: str) -> None:
        self._end_line()
        warn(text)

    def _end_line(self) -> None:
        if self._unended:
            write("", stream=self._unended)
            self._unended = None
