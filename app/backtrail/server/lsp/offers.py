"""The code actions that a place in a buffer has, and the arguments of their commands."""

from contextlib import suppress

import msgspec
from lsprotocol import types

from backtrail.core.commands import Core
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.problems import Frame, Problem
from backtrail.protocol.value import Value, printable
from backtrail.server.lsp.mirror import Tab

_LONGEST_TITLE, _LONGEST_PROBLEM = 70, 10_000
KINDS = [types.CodeActionKind.QuickFix, types.CodeActionKind.Empty]


class Fix(Value, frozen=True):
    file: str
    problem: Problem


class Explain(Value, frozen=True):
    file: str
    first: int  # lines, from 1
    last: int
    part: str = ""


class UndoStep(Value, frozen=True):
    step: int


Order = Fix | Explain | UndoStep
COMMANDS: dict[str, type[Order]] = {
    "backtrail.fix": Fix,
    "backtrail.explain": Explain,
    "backtrail.undo": UndoStep,
}


async def offers(
    core: Core, tab: Tab, path: str, asked: types.CodeActionParams
) -> list[types.CodeAction]:
    actions, only = [], asked.context.only
    if not only or types.CodeActionKind.QuickFix in only:
        for diagnostic in asked.context.diagnostics:
            problem = _problem(tab, path, diagnostic)
            action = _action(f"fix “{_short(problem.message)}”", Fix(tab.file, problem))
            action.kind, action.diagnostics = types.CodeActionKind.QuickFix, [diagnostic]
            actions.append(action)
    if only and types.CodeActionKind.Empty not in only:  # as on saving, to sort imports
        return actions
    start, end = asked.range.start, asked.range.end
    first = start.line + 1
    last = max(first, end.line + bool(end.character))  # whole lines end where the next begins
    part = tab.document.part(asked.range)
    # Helix's cursor is a selection of one character.
    is_cursor = start == end or (first == last and end.character - start.character <= 1)
    what, part = ("line", "") if is_cursor else ("selection", part)
    actions.append(_action(f"explain this {what}", Explain(tab.file, first, last, part)))
    with suppress(BacktrailError):  # the other actions are still of use
        if (text := tab.document.text) is not None and (
            step := await core.step_of_line(tab.file, first, text)
        ):
            whose = " (yours)" * (step.author == "human")
            title = f"undo step {step.id}{whose}, “{_short(step.label or step.title)}”"
            actions.append(_action(title, UndoStep(step.id)))
    return actions


def _problem(tab: Tab, path: str, diagnostic: types.Diagnostic) -> Problem:
    line, column = tab.document.place(diagnostic.range.start)
    return Problem(
        "" if diagnostic.code is None else str(diagnostic.code),
        diagnostic.message[:_LONGEST_PROBLEM],
        (Frame(path, line + 1, column + 1),),
        tool=diagnostic.source or "",
        in_editor=True,
    )


def _action(words: str, order: Order) -> types.CodeAction:
    title = f"Backtrail: {words}"
    name = next(name for name, kind in COMMANDS.items() if isinstance(order, kind))
    command = types.Command(title=title, command=name, arguments=[msgspec.to_builtins(order)])
    return types.CodeAction(title, command=command)


def _short(text: str) -> str:
    line = printable(text.strip().partition("\n")[0])
    return line if len(line) <= _LONGEST_TITLE else f"{line[: _LONGEST_TITLE - 1]}…"
