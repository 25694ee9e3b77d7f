"""What is fuzzed. A target gives a way to draw a good input, and a check that raises at a fault."""

import asyncio
import base64
import json
import re
import shutil
from collections.abc import Callable
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import fuzz_seeds as seeds
import msgspec
from fuzz_inputs import ODD_VALUES, odd_json, spoilt

from backtrail import edits, problems
from backtrail.agent.prose import _REQUEST
from backtrail.agent.recipes.drafting import pattern_for
from backtrail.agent.recipes.filling import check_for
from backtrail.agent.recipes.reading import read_recipe
from backtrail.chat.library.front_matter import read_document
from backtrail.chat.library.template import Rendering, Template
from backtrail.code import mentions
from backtrail.core.commands import COMMANDS, arguments_of
from backtrail.core.wire import Calls
from backtrail.models.calls import valid_arguments
from backtrail.processes.prefixes import prefix_of, starts_with
from backtrail.project import Project
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.plans import Choices, Replay
from backtrail.protocol.problems import Frame, Problem
from backtrail.settings.config import Settings
from backtrail.settings.json_files import JsonFile
from backtrail.store.contents import name_of
from backtrail.timeline.disk import Disk
from backtrail.timeline.secrets import Secrets, is_secret, names_in
from backtrail.tools.mcp import entries
from support.timeline_bench import snapshot

TOP = Path(__file__).resolve().parents[2]
TARGETS = {}


class Target(NamedTuple):
    seed: Callable  # given a Random, a tuple of bytes
    check: Callable  # given those bytes


def target(function):
    TARGETS[function.__name__.removeprefix("fuzz_")] = contextmanager(function)


def one_of(*lists):
    return lambda chance: tuple(map(chance.choice, lists))


def text(data):
    return data.decode(errors="replace")


def encoded(data, chance):
    data = data.replace(b"\n", chance.choice((b"\n", b"\n", b"\n", b"\r\n", b"\r")))
    encoding = chance.choice((None,) * 8 + ("utf-16", "utf-8-sig", "utf-32"))
    return text(data).encode(encoding) if encoding else data


@target
def fuzz_edits(_):
    def seed(chance):
        source = chance.choice(seeds.SOURCES)
        lines = source.splitlines(keepends=True)
        start = chance.randrange(len(lines))
        old = b"".join(lines[start : start + chance.randint(1, 6)])
        slip = chance.choice(
            (
                *(bytes, bytes.strip, lambda part: part.replace(b"    ", b"  ")),
                lambda part: json.dumps(text(part))[1:-1].encode(),
                lambda part: b"```\n" + part + b"```",
                lambda part: b"".join(b"%d\t%s" % n for n in enumerate(part.splitlines(True), 1)),
                lambda part: re.sub(rb"\n.*\n", b"\n# ... rest unchanged\n", part, count=1),
            )
        )
        return encoded(source, chance), slip(old), slip(spoilt(old, chance))

    def check(before, old, new):
        old, new, source = text(old), text(new), edits.decode(before)
        assert source.encode(source.text) == before
        with suppress(edits.EditRefused):
            edits.rewrite(before, new)
        with suppress(edits.EditRefused):
            after = edits.apply_edit(before, old, new)
            assert after.startswith(source.mark)
            if old and source.text.count(old) == 1 and "\r" not in source.text + old + new:
                above, _, below = source.text.partition(old)
                body = after[len(source.mark) :].decode(source.encoding)
                assert body.startswith(above.rstrip("\n")), "the text above changed"
                assert body.rstrip("\n").endswith(below.rstrip("\n")), "the text below changed"

    yield Target(seed, check)


def versions(chance, count):
    base = chance.choice(seeds.SOURCES)
    restyled = base.replace(b"    ", b"  ").replace(b'"', b"'").replace(b", ", b",\n  ")
    others = [spoilt(chance.choice((base, base, restyled)), chance) for _ in range(count - 1)]
    return tuple(encoded(each, chance) for each in (base, *others))


@target
def fuzz_diff(_):
    def check(before, after):
        found = edits.hunks(before, after)
        edits.changed_names(before, after)
        assert 0 <= edits.similarity(before, after) <= 1
        assert bool(edits.unified("a", "a", before, after)) == (before != after)
        if not (edits.is_binary(before) or edits.is_binary(after)):
            assert edits.revert_hunks(before, after, range(1, len(found) + 1)) == before
            assert edits.revert_hunks(before, after, ()) == after

    yield Target(lambda chance: versions(chance, 2), check)


@target
def fuzz_merge(_):
    def check(base, mine, theirs):
        merged = edits.merge(base, mine, theirs)
        assert not merged.clean or merged.keeping_mine == merged.taking_theirs
        assert edits.merge(base, base, theirs) == edits.Merged(True, theirs, theirs)
        assert edits.merge(base, mine, base) == edits.Merged(True, mine, mine)

    yield Target(lambda chance: versions(chance, 3), check)


@target
def fuzz_problems(_):
    outputs = [file.read_bytes() for file in sorted(TOP.glob("tests/problems/samples/*"))]
    with suppress(FileNotFoundError), open(TOP.parent / "shared/problems/cases.jsonl") as cases:
        outputs += [json.loads(line)["text"].encode() for line in cases]

    def check(output):
        found = problems.parse(edits.decode(output).text)
        assert len(problems.for_model(found, lambda _: ["x = 1"] * 30, 6000)) <= 6000
        for problem in found[:50]:
            hash(problems.identity(problem))
            problems.location(problem, "/home/dev/shop")
            shown = problems.unparse(problem) + problems.headline(problem)
            assert b"\x1b" not in shown.encode(), "it could steer a terminal"
            msgspec.json.encode(problem)

    yield Target(one_of(outputs), check)


def shipped(folder):
    return [file.read_bytes() for file in sorted(TOP.glob(f"resources/{folder}/*.md"))]


@target
def fuzz_recipes(_):
    def check(data, message, path):
        problem = Problem(
            kind="NameError", message=text(message), frames=(Frame(text(path)[:400], 3),),
            language="python",
        )  # fmt: skip
        pattern_for(problem.message)
        with suppress(BacktrailError, TimeoutError):
            recipe = read_recipe("fuzzed", data, "fuzzed.md")
            if fields := recipe.match(problem):
                check_for(recipe, fields)

    recipes = seeds.RECIPES * 8 + shipped("recipes")
    yield Target(one_of(recipes, [b"name 'total' is not defined"], [b"src/shop/cart.py"]), check)


@target
def fuzz_prompts(_):
    def check(data, arguments):
        for prose in (None, ()):
            with suppress(BacktrailError):
                document = read_document(data, "fuzzed.md", prose)
                for key in ("name", "description", "argument-hint"):
                    document.words(key)
                template = Template(document.body, "fuzzed.md", positional=True, tags=prose is None)
                sources = {"arguments": text(arguments), "diff": "a diff"}
                Rendering("/fuzzed", sources, lambda _: Template("$1", "other.md")).text(template)

    yield Target(one_of(seeds.PROMPTS * 20 + shipped("library"), [b'one "two three"']), check)


@target
def fuzz_mentions(_):
    def check(data):
        mentions.being_typed(text(data))
        for mention in mentions.mentions_in(text(data)):
            list(mentions.readings(mention.target))
            mentions.step_in(mention.target)
            mentions.written(mention.target)

    yield Target(one_of(seeds.MENTIONS), check)


@target
def fuzz_markdown(_):
    from backtrail.gui.markdown import pieces, rendering

    rendering.load({"python"})

    def check(data):
        source, start, found = text(data), pieces.Start(), rendering.Found()
        while start:
            piece, following = pieces.piece_at(source, start)
            assert not following or following.position > start.position
            html = rendering.render(piece, found, not start.position, bool(start.fence), False)
            assert "<script" not in html
            start = following

    yield Target(one_of(seeds.MARKDOWN), check)


@target
def fuzz_prose(_):
    def check(data):
        assert all(isinstance(edit.path, str) for edit in edits.prose_edits(text(data)))
        _REQUEST.findall(text(data))
        assert isinstance(json.loads(valid_arguments(text(data))), dict)

    yield Target(one_of([*seeds.REPLIES * 2, b'{"path": "a", "more": [{"old": 1.5}]}']), check)


@target
def fuzz_prefixes(_):
    def check(data):
        if prefix := prefix_of(text(data)):
            assert starts_with(text(data), prefix)
            assert not starts_with(f"{prefix} ; other", prefix)

    yield Target(one_of(seeds.COMMANDS), check)


@target
def fuzz_secrets(place):
    def check(file, output):
        (place / ".env").write_bytes(file + b"\nLAST_TOKEN=qz7-always-there\n")
        secrets = Secrets(Disk(place))
        secrets.add_environment({"A_KEY": text(output)})
        is_secret(text(output))
        names_in(text(file))
        masked = secrets.mask(f"{text(output)} qz7-always-there")
        is_read_whole = len(file) < 900_000 and not edits.decode((place / ".env").read_bytes()).wide
        assert "qz7-always-there" not in masked or not is_read_whole

    yield Target(one_of(seeds.SECRETS, [b"assert 'sk-0123456...89abcdef' == hunter2222\n"]), check)


@target
def fuzz_settings(_):
    def check(data):
        with suppress(BacktrailError):
            JsonFile("settings.json", data).read(Settings)

    yield Target(lambda chance: (odd_json(seeds.SETTINGS, chance),), check)


@target
def fuzz_mcp(place):
    def check(data):
        (place / ".mcp.json").write_bytes(data)
        with suppress(BacktrailError):
            for server in entries.read(place / ".mcp.json", place):
                if isinstance(server, entries.Configured):
                    server.shown.encode()
                    entries.resolved(server, place)

    yield Target(lambda chance: (b"// mine\n/* a */" + odd_json(seeds.MCP, chance),), check)


@target
def fuzz_wire(_):
    """Only the reading of calls: no command is carried out."""

    def seed(chance):
        command = chance.choice(sorted(COMMANDS))
        values = [*ODD_VALUES, 1, "a.py", [1], {"type": "undo", "steps": [1]}]
        arguments = {n: chance.choice(values) for n in arguments_of(command).__struct_fields__}
        return (odd_json({"id": 1, "command": command, "arguments": arguments}, chance),)

    async def call(data):
        answers = []
        calls = Calls(lambda *_: asyncio.sleep(0), answers.append)
        calls.take(data)
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
        (answer,) = answers
        assert "result" in answer or answer["error"].kind == "WrongUsage"

    with asyncio.Runner() as runner:
        yield Target(seed, lambda data: runner.run(call(data)))


@target
def fuzz_replay(place):
    root, file = place / "around/project", place / "export.json"
    contents = {name_of(data): data for data in (b"", b"a\nb\n", b"a\nc\n", b"\0", b"x" * 3000)}
    paths = ["a", "b", "d", "d/e", "d/e/f", "A", "out", "out/x", "git/config", "new/x", ".env"]
    odd_paths = ["../x", ".git/config", ".GIT/x", "d/.git/x", "d//e", "n" * 300, ".gitignore"]
    states = [None] * 6 + [{"type": "folder"}, {"type": "unkept", "why": "it is large"}]
    states += [{"type": "link", "target": to} for to in ("..", ".git", "a", "t" * 5000)]
    states += [{"type": "file", "content": c, "mode": m} for c in contents for m in (0o644, 0o700)]

    def seed(chance):
        def change():
            path = chance.choice(paths * 5 + odd_paths)
            before = None if chance.random() < 0.5 else chance.choice(states)
            source = chance.choice(paths) if chance.random() < 0.2 else None
            after = chance.choice(states)
            return {"path": path, "before": before, "after": after, "renamed_from": source}

        rounds = [[change() for _ in range(chance.randint(1, 4))] for _ in range(2)]
        coded = {name: base64.b64encode(data).decode() for name, data in contents.items()}
        whole = {"backtrail_export": 1, "titles": ["One"], "rounds": rounds, "contents": coded}
        return (odd_json(whole, chance, 0.003),)

    def lay_out():
        for path in root.iterdir():
            if path.name != ".git" and not path.name.startswith(".backtrail-"):
                shutil.rmtree(path) if not path.is_symlink() and path.is_dir() else path.unlink()
        (root / "d").mkdir()
        for name in ("a", "d/e"):
            (root / name).write_text("a\nb\n")
        (root / "out").symlink_to("..")
        (root / "git").symlink_to(".git")
        timeline.tracker.record([""])

    def files():
        return {p: s for p, s in snapshot(root.parent, ()).items() if ".backtrail-" not in p}

    def guarded(found):
        return {p: s for p, s in found.items() if not re.match(r"project/(?!\.git(/|$))", p)}

    def check(data):
        file.write_bytes(data)
        before = files()
        try:
            conflicts = timeline.plan(Replay(str(file))).conflicts
            # As a person would who takes the export's side wherever that is offered.
            settled = frozenset(conflict.path for conflict in conflicts)
            plan = timeline.plan(Replay(str(file)), Choices(keep_mine=settled, take_back=settled))
            for change in plan.step.changes:  # before the commit, so that a fault harms nothing
                assert not {"", ".", "..", ".git"} & set(change.path.lower().split("/"))
            timeline.commit(plan)
        except BacktrailError:
            assert files() == before, "it was refused, and something was written"
        else:
            assert guarded(files()) == guarded(before)
            with timeline.tracker.exclusive():
                lay_out()

    (root / ".git").mkdir(parents=True)
    (root / ".git/config").write_text("")
    with asyncio.Runner() as runner:
        project = runner.run(Project.open(root, lambda _: None, servers="off"))
        runner.run(project.indexed())
        timeline = project._timeline
        with timeline.tracker.exclusive():
            lay_out()
        yield Target(seed, check)
        runner.run(project.close())
