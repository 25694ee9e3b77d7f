"""A project with its history, its chats and a failing build's output, made from a seed."""

import random
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from window import WORDS, commit_files, edit_messages, prose

from backtrail.protocol.messages import Reply, Said
from backtrail.protocol.plans import Choose
from support.chats import offer
from support.harness import Bench, edit
from support.strict_server import say

from .model import timed_model

# Of the small input. The large one has ten times each.
FILES, STEPS, CHATS, MESSAGES, DIFF_LINES, PROBLEMS = 2_000, 400, 10, 200, 500, 100
NEEDLE, LAST_WORDS = "quokka", "That is all."
BROKEN = "grep -qx 'LIMIT = 1' limits.py"
_LANGUAGES = {
    "py": "def {name}(x):\n    return x + {value}\n\n",
    "ts": "export function {name}(x: number) {{\n  return x + {value};\n}}\n",
    "c": "double {name}(double x) {{\n\treturn x + {value};\n}}\n",
    "go": "func {name}(x float64) float64 {{\n\treturn x + {value}\n}}\n",
    "rs": "pub fn {name}(x: f64) -> f64 {{\n    x + {value}\n}}\n",
    "md": "## {name}\n\nIt costs {value} € more.\n",
}
_ERRORS = {
    "py": 'Traceback (most recent call last):\n  File "{path}", line 2, in {name}\n'
    "    return x + y\nKeyError: '{name}'\n",
    "ts": "{path}(2,10): error TS2304: Cannot find name '{name}'.\n",
    "c": "{path}:2:9: error: '{name}' undeclared (first use in this function)\n",
    "go": "{path}:2:9: undefined: {name}\n",
    "rs": "error[E0425]: cannot find value `{name}` in this scope\n --> {path}:2:5\n\n",
}
_CHANGED_BY_FEATURES = ("notes.txt", "fork.txt", "count.txt")


@dataclass
class Input:
    """Where it lies, and the answers that each feature must give."""

    folder: Path
    scale: int
    steps: int = 0
    marked: dict = field(default_factory=dict)  # steps, by what they are for
    changed: set = field(default_factory=set)  # the paths that the history changed
    chat: int = 0  # the long one; its messages follow
    said: int = 0
    fork: int = 0
    last: int = 0
    needle_chat: int = 0
    texts: dict = field(default_factory=dict)

    @property
    def root(self):
        return self.folder / "project"

    @property
    def home(self):
        return self.folder / "home"

    @property
    def output(self):
        return self.root / "build.log"

    def read(self, path):
        return (self.root / path).read_text()

    def reset(self):
        """Every interface starts from the same files and the same store."""
        shutil.rmtree(self.home)
        shutil.copytree(self.folder / "home as built", self.home)
        for path, text in self.texts.items():
            (self.root / path).write_text(text)


def _name(rng):
    return f"{rng.choice(WORDS)}_{rng.choice(WORDS)}_{rng.randrange(10**6)}"


def _code(rng, path, functions):
    form = _LANGUAGES[path.rpartition(".")[2]]
    return "".join(form.format(name=_name(rng), value=rng.random()) for _ in range(functions))


def _make_files(rng, root, count):
    """Sizes are log-normal, about 4 kB on average, and the folders a random tree."""
    folders, paths = ["src"], []
    for number in range(count // 12):
        folders.append(f"{rng.choice(folders)}/{rng.choice(WORDS)}{number}")
    for folder in folders:
        (root / folder).mkdir()
    for number in range(count):
        ending = rng.choice(list(_LANGUAGES))
        paths.append(path := f"{rng.choice(folders)}/{rng.choice(WORDS)}_{number}.{ending}")
        (root / path).write_text(_code(rng, path, 1 + int(rng.lognormvariate(3.3, 1.2))), "utf-8")
    return paths


def _build_output(rng, paths, problems):
    """About a kilobyte of progress to each error."""
    lines, sources = [], [path for path in paths if not path.endswith(".md")]
    for path in rng.sample(sources, problems):
        lines += (f"Compiling {each}\n" for each in rng.sample(sources, rng.randint(5, 25)))
        lines.append(_ERRORS[path.rpartition(".")[2]].format(path=path, name=_name(rng)))
    return "".join(lines)


class _History:
    """Steps of one to five files, of which a few are marked for the features to find."""

    def __init__(self, rng, given, bench, paths):
        self._rng, self._given, self._bench = rng, given, bench
        self._paths = rng.sample(paths, len(paths) // 10)  # work keeps to a part of a project
        scale, notes, table = given.scale, bench.read("notes.txt"), bench.read("table.py")
        rows = table.splitlines(keepends=True)
        rows[::25] = (f"# {_name(rng)}\n" for _ in rows[::25])
        special = {
            "search": {"needle.py": f"{NEEDLE} = 1\n"},
            "bisect": {"limits.py": "LIMIT = 2\n"},
            "undo": {"notes.txt": (notes := notes.replace("note 3\n", "early\n"))},
            "later": {"notes.txt": notes.replace("note 30\n", "late\n")},
            "diff": {"table.py": "".join(rows)},
        }
        places = sorted(rng.sample(range(STEPS * scale // 10, STEPS * scale // 2), len(special)))
        self._special = dict(zip(places, special.items(), strict=True))

    def step(self, author, turn=None):
        rng, given = self._rng, self._given
        mark, texts = self._special.get(given.steps, ("", {}))
        for path in () if mark else rng.sample(self._paths, rng.choice((1, 1, 1, 1, 2, 5))):
            lines = self._bench.read(path).splitlines(keepends=True)
            lines.insert(3 * rng.randrange(len(lines) // 3), _code(rng, path, rng.randint(1, 4)))
            texts[path] = "".join(lines)
        step = commit_files(self._bench.project, texts, "Change" * bool(mark), author, turn)
        given.steps, given.marked[mark] = step.id, step.id
        given.changed.update(texts)
        return step

    async def chat(self, messages, words=""):
        rng, project, chat = self._rng, self._bench.project, None
        while not chat or len(chat.branch) < messages:
            text = f"Now the {' '.join(rng.choices(WORDS, k=9))}"
            if chat:
                chat.append(Said(text))
            else:
                chat = await project.requests.say(None, text)
            for _ in range(min(rng.randint(2, 14), max(1, (messages - len(chat.branch)) // 2))):
                step = self.step("model", chat.turn)
                chat.append(*edit_messages(rng, step.id, step.paths[0], step))
            chat.append(Reply(prose(rng) + words))
        return chat


async def _last_turn(given, bench):
    """Through the real loop: a fork, and three edits after it."""
    options = [(title, ("fork.txt", "open", title)) for title in ("first", "second")]
    await bench.ask(say(offer(*options)), text="Decide it")
    chat = bench.chat
    given.chat, given.said, given.fork = chat.id, chat.turn, chat.branch[-1].id
    await bench.do(Choose(chat.id, 1))
    edits = (say(edit("count.txt", f"<{n}>", f"<{n + 1}>")) for n in range(3))
    bench.server.script(*edits, say(LAST_WORDS))
    await bench.advance()
    given.last, given.steps = chat.branch[-1].id, (await bench.steps(commands=True))[-1].id
    given.changed.update(_CHANGED_BY_FEATURES)


async def build(given, seed):
    rng, scale = random.Random(f"{seed} {given.scale}"), given.scale
    with timed_model(given.home) as model:
        bench = Bench(given.root, model)
        paths = _make_files(rng, given.root, FILES * scale)
        subprocess.run(["git", "init", "-q"], cwd=given.root, check=True)
        bench.write("notes.txt", "".join(f"note {n}\n" for n in range(40)))
        bench.write("table.py", _code(rng, "table.py", DIFF_LINES * scale // 3))
        bench.write("limits.py", "LIMIT = 1\n")
        bench.write("fork.txt", "open\n")
        bench.write("count.txt", "<0>\n")
        bench.write(given.output, _build_output(rng, paths, PROBLEMS * scale))
        await bench.open(watch=False)
        history, needle = _History(rng, given, bench, paths), rng.randrange(CHATS * scale)
        before_the_long_chat = (STEPS - MESSAGES * 4 // 9) * scale
        for number in range(CHATS * scale):
            chat = await history.chat(20, NEEDLE * (number == needle))
            given.needle_chat = chat.id if number == needle else given.needle_chat
            while given.steps < before_the_long_chat * (number + 1) // (CHATS * scale):
                history.step("human")
        bench.chat = await history.chat(MESSAGES * scale - 15)
        await _last_turn(given, bench)
        await bench.close()
    given.texts = {path: given.read(path) for path in _CHANGED_BY_FEATURES}
    shutil.copytree(given.home, given.folder / "home as built")
    return given
