"""Every command, with its options and their help."""

import argparse
from collections.abc import Callable
from pathlib import Path

from backtrail.cli.values import dollars, option, port_number, step_range, whole, words

Add = Callable[[str, str], argparse.ArgumentParser]


def add_commands(command: Add) -> None:
    _add_chat_commands(command)
    _add_checks_command(command)
    _add_recipes_command(command)
    _add_reading_commands(command)
    _add_applying_commands(command)
    _add_local_command(command)
    _add_mcp_command(command)
    _add_lsp_command(command)
    _add_acp_command(command)
    _add_serve_command(command)
    command("doctor", "check models, Git, the sandbox, language servers and the store")


def add_common(parser: argparse.ArgumentParser) -> None:
    def add(name: str, text: str, **more: object) -> None:
        # No default here: it would overwrite the same option given before the command.
        parser.add_argument(name, help=text, default=argparse.SUPPRESS, **more)  # type: ignore[arg-type]

    add("--project", "the folder (default: here)", type=Path, metavar="DIR")
    add("--json", "print the result as JSON", action="store_true")
    add("--allow-broad", "agree to index a home folder or a disk's root", action="store_true")


def _flag(parser: argparse.ArgumentParser, name: str, text: str) -> None:
    parser.add_argument(name, action="store_true", help=text)


def _add_model(parser: argparse.ArgumentParser) -> None:
    text = "such as anthropic/NAME, ollama/NAME or local/NAME (default: the window's)"
    parser.add_argument("--model", default="", metavar="PROVIDER/NAME", help=text)


def _add_budget(parser: argparse.ArgumentParser, work: str = "a turn") -> None:
    text = f"pause when {work} has cost that much"
    parser.add_argument("--budget", type=dollars, metavar="USD", help=text)


def _add_token_budget(parser: argparse.ArgumentParser) -> None:
    text = "the same in tokens, for a model whose price is unknown"
    parser.add_argument("--token-budget", type=whole(1), metavar="N", help=text)


def _add_no_lsp(parser: argparse.ArgumentParser) -> None:
    _flag(parser, "--no-lsp", "start no language server")


def _add_limits(parser: argparse.ArgumentParser) -> None:
    _add_budget(parser)
    _add_token_budget(parser)
    _add_no_lsp(parser)


def _add_steps(parser: argparse.ArgumentParser, count: str, text: str = "") -> None:
    parser.add_argument(
        "steps", nargs=count, type=step_range, metavar="ID", help=f"3, or 3..7{text}"
    )


def _add_lsp_command(command: Add) -> None:
    lsp = command("lsp", "be an editor's language server: see unsaved text, and offer code actions")
    _add_model(lsp)
    _add_budget(lsp, "a code action")
    _add_token_budget(lsp)


def _add_serve_command(command: Add) -> None:
    serve = command("serve", "serve a page for the browser, and an HTTP API, on loopback")
    serve.add_argument(
        "--port", type=port_number, default=0, metavar="N", help="default: a free one"
    )
    _add_model(serve)
    _add_limits(serve)


def _add_chat_commands(command: Add) -> None:
    run = command("run", "do one task in a new chat")
    text = "in quotes. What is piped in goes with it: pytest | backtrail run 'fix this'"
    run.add_argument("message", metavar="TASK", type=words, help=text)
    _flag(run, "--plan", "agree on a checklist first, and have a critic review it and the result")
    ask = command("ask", "ask a question in a new, read-only chat")
    ask.add_argument("message", metavar="QUESTION", type=words, help="piped input goes with it")
    resume = command("resume", "go on with the latest chat")
    text = "at a fork or an approval, this is the answer"
    resume.add_argument("message", metavar="MESSAGE", type=words, nargs="?", help=text)
    fix = command("fix", "run the checks, and fix their errors until they pass")
    fix.add_argument("--recipe", metavar="NAME", help="run it on the first problem that it matches")
    text = "with --recipe: find the problem in this saved output; - is standard input"
    fix.add_argument("--output", metavar="FILE", help=text)
    tests = command("write-tests", "write tests for a file, a symbol or a step, and run them")
    subject = tests.add_mutually_exclusive_group(required=True)
    subject.add_argument("subject", metavar="FILE_OR_SYMBOL", type=words, nargs="?")
    text = "also shows that they fail without that step, by taking it back for a moment"
    subject.add_argument("--step", type=whole(1), metavar="ID", help=text)
    flow = command("flow", "run a plugin's flow in a new chat, or list the flows")
    flow.add_argument("name", metavar="NAME", nargs="?")
    text = "NAME=VALUE for a parameter; other words go to the first one left"
    flow.add_argument("words", metavar="WORDS", nargs="*", help=text)
    for parser in (run, ask, resume, fix, tests, flow):
        _add_model(parser)
        _flag(parser, "--yes", "approve commands, and the detected checks, without asking")
        text = "run this after edits, in place of the project's checks"
        parser.add_argument(
            "--check", action="append", default=[], type=words, metavar="CMD", help=text
        )
        text = "at forks, take option N, or the first whose trial passes"
        parser.add_argument("--choose", type=option, metavar="N|best", help=text)
        _add_limits(parser)
    text = "approve the request for more access, a secret or a personal note that is waiting"
    _flag(resume, "--allow", text)
    _flag(resume, "--always", "remember the waiting approval for commands that start the same")
    _add_model(command("compact", "summarise the latest chat, to make room in the model's window"))
    command("options", "show the latest fork")
    bisect = command("bisect", "name the step that broke a check")
    text = "default: the project's first check that fails"
    bisect.add_argument(
        "--check", action="append", default=[], type=words, metavar="CMD", help=text
    )
    _flag(bisect, "--yes", "agree to trials in the real folder, where there is no sandbox")
    permissions = command("permissions", "show or change what the model may do unasked")
    text = "review: approve each edit and command; ask: read-only"
    permissions.add_argument("--mode", choices=("default", "review", "ask"), help=text)
    text = "let the project's own language servers start"
    permissions.add_argument("--trust", action=argparse.BooleanOptionalAction, help=text)
    permissions.add_argument("--forget", metavar="PREFIX", help="ask about these commands again")
    command("usage", "show tokens and cost by turn, chat, purpose, model and day")
    plugins = command("plugins", "list the plugins that are loaded, skipped or waiting for trust")
    trust = plugins.add_mutually_exclusive_group()
    trust.add_argument(
        "--trust", metavar="NAME", help="let this file of the project's run, as it is"
    )
    trust.add_argument("--distrust", metavar="NAME", help="take that back")
    command("prompts", "list the slash commands and skills, and their files' faults")
    command("notes", "show your notes and the team's, and where they are kept")
    command("messages", "list the latest chat's messages, of every branch")


def _add_acp_command(command: Add) -> None:
    acp = command("acp", "be an editor's agent, by the Agent Client Protocol on stdin and stdout")
    _add_model(acp)
    _add_limits(acp)


def _add_local_command(command: Add) -> None:
    local = command("local", "list, download or remove models that run on this computer")
    action = local.add_mutually_exclusive_group()
    text = "a listed name, or OWNER/REPOSITORY[:QUANTISATION] (default: what suits the memory)"
    action.add_argument("--download", nargs="?", const="", metavar="NAME", help=text)
    action.add_argument("--add", type=words, metavar="FILE", help="use a GGUF file where it is")
    text = "delete a download, or forget a file"
    action.add_argument("--remove", type=words, metavar="NAME", help=text)
    _flag(local, "--yes", "download without asking")


def _add_mcp_command(command: Add) -> None:
    mcp = command("mcp", "start the MCP servers, and show their status and tools")
    action = mcp.add_mutually_exclusive_group()
    for name, value, text in (
        ("--add", "JSON", "add servers for all your projects; - is standard input"),
        ("--allow", "NAME", "let this project's server start, as its entry is now"),
        ("--disable", "NAME", "do not start it in this folder"),
        ("--enable", "NAME", "start it in this folder again"),
    ):
        action.add_argument(name, type=words, metavar=value, help=text)


def _add_checks_command(command: Add) -> None:
    checks = command("checks", "show, confirm, change or run the project's checks and formatters")
    _flag(checks, "--confirm", "let those shown run unasked from now on")
    _flag(checks, "--detect", "start again from what the project's files suggest")
    _flag(checks, "--run", "run every check in full")
    _flag(checks, "--yes", "with --run: run the detected ones, though not confirmed")
    checks.add_argument("--add", type=words, metavar="CMD", help="add a check")
    text = "add a filter from standard input to output; {file} is the file's path"
    checks.add_argument("--add-formatter", type=words, metavar="CMD", help=text)
    checks.add_argument("--folder", metavar="DIR", help="where the added one runs")
    text = "a folder, file or glob that the added one is for (default: its folder)"
    checks.add_argument("--covers", action="append", default=[], metavar="PATH", help=text)
    _flag(checks, "--network", "the added check needs the network, or a local service")
    text = "remove the one that is listed with this number"
    checks.add_argument(
        "--remove", action="append", default=[], type=whole(1), metavar="N", help=text
    )


def _add_recipes_command(command: Add) -> None:
    recipes = command("recipes", "list, import, draft or allow recipes")
    add = recipes.add_mutually_exclusive_group().add_argument
    add("--show", metavar="NAME", help="print its file")
    add("--import", dest="source", type=Path, metavar="FILE", help="show it, then copy it here")
    add("--draft", action="store_true", help="print one, from the latest chat's last fix")
    add("--allow", metavar="NAME", help="let the window start it by itself in this project")
    add("--disallow", metavar="NAME", help="take that back")
    _flag(recipes, "--personal", "with --import: copy it to your own folder")
    _flag(recipes, "--yes", "with --import: do not ask")


def _add_reading_commands(command: Add) -> None:
    log = command("log", "list the timeline, oldest first")
    log.add_argument("--author", choices=("human", "model", "command"), help="only this author's")
    log.add_argument("--file", default="", metavar="PATH", help="a file's or a folder's history")
    log.add_argument("--text", default="", help="in a title, label, path or changed line")
    log.add_argument("-n", type=whole(1), default=-1, dest="most", help="only the newest N")
    _flag(log, "--all", "also ignored files, and commands that changed nothing")
    command("show", "show a step and its diff").add_argument("step", type=whole(0), metavar="ID")
    diff = command("diff", "compare the folder after two steps")
    diff.add_argument("first", type=whole(0), metavar="ID", help="0 is the first opening")
    diff.add_argument("last", type=whole(0), metavar="ID", nargs="?", help="default: now")
    command("watch", "record changes until stopped")
    label = command("label", "name a step")
    label.add_argument("step", type=whole(0), metavar="ID")
    label.add_argument("label", metavar="TEXT", help="empty removes it")
    summarise = command("summarise", "have the model summarise steps")
    _add_steps(summarise, "+")
    split = command("split", "have the model split a step into parts that can be undone alone")
    split.add_argument("step", type=whole(0), metavar="ID")
    commit = command("commit", "commit steps to Git")
    _add_steps(commit, "+")
    commit.add_argument("-m", "--message", help="default: a draft, by the model if there is one")
    for parser in (summarise, split, commit):
        _add_model(parser)
    export = command("export", "write steps to a file, to replay in another copy")
    export.add_argument("file", type=Path, metavar="FILE")
    _add_steps(export, "*", " (default: all)")
    problems = command("problems", "list the errors in saved output")
    problems.add_argument("files", nargs="+", metavar="FILE", help="- is standard input")


def _add_applying_commands(command: Add) -> None:
    undo = command("undo", "take steps back, keeping later ones")
    _add_steps(undo, "*", " (default: the newest model or command step in effect)")
    share = undo.add_mutually_exclusive_group()
    share.add_argument("--turn", action="store_true", help="every step of the same turn")
    text = "every step of the nested flow that holds it: the innermost, or the one named"
    share.add_argument("--flow", nargs="?", const="", metavar="NAME", help=text)
    share.add_argument("--file", action="append", metavar="PATH", help="only this file")
    share.add_argument("--part", type=whole(1), metavar="N", help="only this part of a split step")
    text = "only this hunk of that file, counting from 1"
    undo.add_argument("--hunk", action="append", type=whole(1), metavar="N", help=text)
    redo = command("redo", "take back the newest undo, rewind, restore or switch")
    restore = command("restore", "put the folder back as it was after a step")
    restore.add_argument("step", type=whole(0), metavar="ID", help="0 is the first opening")
    rewind = command("rewind", "move a chat to one of its messages, and its steps with it")
    rewind.add_argument("to", type=whole(1), metavar="MESSAGE", help="see `backtrail messages`")
    replay = command("replay", "apply an exported file to this folder")
    replay.add_argument("source", type=Path, metavar="FILE")
    switch = command("switch", "take another option of the latest fork, keeping later steps")
    switch.add_argument("option", type=whole(1), metavar="N")
    _flag(switch, "--new-branch", "leave the later steps behind, and go on from the fork")
    for parser in (undo, redo, restore, rewind, replay, switch):
        _flag(parser, "--dry-run", "show the plan and its diff, and change nothing")
        _flag(parser, "--yes", "confirm what would otherwise be asked")
        for name, text in (
            ("--leave-out", "do not touch this file"),
            ("--keep-mine", "where this file conflicts, keep it as it is now"),
            ("--take-back", "where this file conflicts, let the plan win"),
        ):
            parser.add_argument(name, action="append", default=[], metavar="PATH", help=text)
        _flag(parser, "--ask-model", "on a conflict, have the model make the change")
        _add_model(parser)
