"""Building one open folder's parts, and taking them down in the right order."""

import os
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

from backtrail.agent.board import Board
from backtrail.agent.checks.checker import Checker
from backtrail.agent.checks.options import Options
from backtrail.agent.checks.trials import Trials, put_back
from backtrail.agent.diagnosing import Onlooker
from backtrail.agent.extensions import Extensions
from backtrail.agent.floor import Floor
from backtrail.agent.plugins.parsers import problems_in
from backtrail.agent.plugins.parts import Parser
from backtrail.agent.run import Workshop
from backtrail.agent.shell import Shell
from backtrail.agent.spending import Ledger
from backtrail.chat.tree import Chats
from backtrail.code.servers import Servers
from backtrail.models import Gateway
from backtrail.processes.sandbox import end_leftovers
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.events import Event, StepAdded, Trouble
from backtrail.protocol.models import KEY_VARIABLES
from backtrail.settings.config import Settings
from backtrail.store.database import Database
from backtrail.timeline.timeline import Timeline
from backtrail.tools.skills import skill_tools

ServerUse = Literal["off", "for the model", "always"]  # always: for the person's saves too


def build(
    root: Path,
    database: Database,
    settings: Callable[[], Settings],
    gateway: Gateway,
    use: ServerUse,
    trusted: Callable[[], bool],
    emit: Callable[[Event], None],
    cleanup: ExitStack,
) -> Workshop:
    def hear(event: Event) -> None:
        """The timeline's events, on its own threads."""
        if isinstance(event, StepAdded):
            servers.changed(change.path for change in event.step.changes)
            if onlooker:
                onlooker.hear(event.step)
        emit(event)

    def recover(indexed: "Future[None]") -> None:
        try:
            if not indexed.exception():
                put_back(timeline)
        except BacktrailError as error:
            emit(Trouble(error.cause, error.action))

    def recall(indexed: "Future[None]") -> None:
        if not indexed.exception():
            checker.recall()

    timeline = Timeline(root, database, settings().limits, hear)
    timeline.secrets.add_environment(os.environ)
    timeline.tracker.indexed.add_done_callback(recover)
    variables = {name: value for name, value in os.environ.items() if name not in KEY_VARIABLES}
    servers = Servers(root, settings().servers, variables, trusted, enabled=use != "off")
    board, shell = Board(timeline, emit), Shell(timeline, database, emit)
    end_leftovers(shell.private)
    checker = Checker(timeline, database, board, shell)
    trials = Trials(timeline, database, shell, checker)
    options = Options(timeline, database, checker, trials, servers, emit)
    if onlooker := Onlooker(timeline, servers, board, emit) if use == "always" else None:
        cleanup.callback(onlooker.close)
        timeline.tracker.indexed.add_done_callback(recall)
    cleanup.callback(servers.close)
    cleanup.callback(timeline.tracker.stop)
    cleanup.callback(shell.sandbox.close)
    extensions, ledger = Extensions(), Ledger(settings)
    cleanup.callback(ledger.tries.close)
    board.parse = lambda output: problems_in(output, extensions.all(Parser))
    extensions.tool_sources.append(lambda: skill_tools(root))
    parts = timeline, gateway, servers, board, shell, checker, trials, options
    return Workshop(*parts, Floor(), ledger, Chats(database, emit), extensions, settings, emit)
