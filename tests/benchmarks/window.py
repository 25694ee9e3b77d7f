"""Time the window on a large project with a long history, while a reply streams.

    xvfb-run -s "-screen 0 1920x1200x24" python tests/benchmarks/window.py [--keep FOLDER]

The window runs in a process of its own (`window_at_work.py`), so that the figures are its alone.
`--keep` saves the project for the next run. The exit status is 1 if a target is missed.
"""

import argparse
import asyncio
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

from backtrail.project import Project
from backtrail.protocol.messages import Reply, Said, ToolCall, ToolResult
from backtrail.protocol.models import ModelChoice
from backtrail.protocol.steps import Change, File, Step
from backtrail.settings import config
from backtrail.store.contents import name_of

FILES, STEPS, MESSAGES, TOKENS_A_SECOND = 50_000, 10_000, 5_000, 500
WORDS = ("cart", "price", "order", "user", "cache", "index", "parser", "token", "stream")
WORDS += ("invoice", "ledger", "report", "search")
TARGETS = {
    "delay_p99_ms": 16,
    "delay_worst_ms": 100,
    "select_worst_ms": 50,
    "mention_worst_ms": 50,
    "first_paint_ratio": 3,
    "idle_cpu_percent": 1,
    "peak_memory_mb": 250,
}
PAINTED = "print(time.monotonic(), flush=True); os._exit(0)"
BARE = f"""
import os, time
from PySide6.QtWidgets import QApplication, QMainWindow
class Bare(QMainWindow):
    def paintEvent(self, event): {PAINTED}
app = QApplication([]); window = Bare(); window.resize(1440, 896); window.show(); app.exec()
"""
OURS = f"""
import os, time
from backtrail.__main__ import main
from backtrail.gui.window import Window
def painted(self, event): {PAINTED}
Window.paintEvent = painted
main()
"""


def source(rng, functions):
    return "".join(
        f"def {rng.choice(WORDS)}_{rng.choice(WORDS)}_{n}(x):\n    return x + {rng.random()}\n"
        for n in range(functions)
    )


def prose(rng):
    def words(count):
        return " ".join(rng.choices(WORDS, k=count))

    parts = (
        f"The {words(40)} in `src/{words(1)}.py:12`, and **{words(3)}**.",
        "".join(f"- {words(8)}\n" for _ in range(4)),
        f"```python\n{source(rng, rng.randint(2, 40))}```",
    )
    return "\n\n".join(parts[: rng.randint(1, 3)]) + "\n\n"


def commit_files(project, texts, title="", author="model", turn=None):
    """One real step, which gives each path its text."""
    changes, contents = [], {}
    for path, text in texts.items():
        file, data = project.root / path, text.encode()
        before = File(name_of(file.read_bytes())) if file.exists() else None
        changes.append(Change(path, before, File(name_of(data))))
        contents[name_of(data)] = data
    draft = Step(author, title, tuple(changes), turn=turn)
    return project._timeline.commit(project._timeline.apply(draft, contents))


def edit_messages(rng, number, path, step):
    """The reply and the result that go with a step of the model's."""
    call = ToolCall(f"call{number}", "edit_file", json.dumps({"path": path}))
    result = ToolResult(call.id, "Done.", step=step.id, changed=True)
    return Reply(prose(rng), (call,), "tools"), result


async def build(root):
    """Every step is really committed. Two in three of the messages are a call and its result."""
    rng, paths = random.Random(1), []
    for n in range(FILES):
        a, b, c = rng.choices(WORDS, k=3)
        paths.append(f"src/package{n // 1000}/part{n // 20}/{a}_{b}_{c}{n % 20}.py")
        (root / paths[-1]).parent.mkdir(parents=True, exist_ok=True)
        (root / paths[-1]).write_text(source(rng, 10))
    project = await Project.open(root, servers="off")
    await project.indexed()
    chat = await project.requests.say(None, "Begin")

    def write(path, text, title=""):
        return commit_files(project, {path: text}, title, turn=chat.turn)

    def converse(number, path, step):
        chat.append(*edit_messages(rng, number, path, step))

    for number in range(STEPS - 2):
        if number % 40 == 0:
            chat.append(Said(f"Now the {' '.join(rng.choices(WORDS, k=9))}"))
        path = rng.choice(paths)
        step = write(path, (root / path).read_text() + source(rng, 2))
        if len(chat.branch) * STEPS < number * MESSAGES:
            converse(number, path, step)
    line = "".join(f"var {rng.choice(WORDS)}{n}={n};" for n in range(60_000))[:1_000_000]
    converse("a", "table.py", write("table.py", source(rng, 10_000), "20,000 lines"))
    converse("b", "bundle.js", write("bundle.js", line, "A 1 MB line"))
    chat.append(Reply(line))
    await project.close()


class Talker(BaseHTTPRequestHandler):
    """Talks at a steady pace until it is hung up on. A token is four characters."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        rng, due = random.Random(2), time.monotonic()
        try:
            while text := prose(rng):
                for start in range(0, len(text), 4):
                    chunk = {
                        "choices": [{"index": 0, "delta": {"content": text[start : start + 4]}}]
                    }
                    self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
                    due += 1 / TOKENS_A_SECOND
                    time.sleep(max(0, due - time.monotonic()))
        except OSError:
            pass

    def log_message(self, *_):
        pass


def first_paint_ms(program, *arguments):
    began = time.monotonic()
    return 1000 * (
        float(subprocess.check_output([sys.executable, "-c", program, *arguments])) - began
    )


def measure(folder):
    root = folder / "project"
    os.environ |= {"BACKTRAIL_HOME": str(folder / "data"), "BACKTRAIL_LOCAL_SERVERS": ""}
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    if not root.exists():
        asyncio.run(build(root))
    server = ThreadingHTTPServer(("127.0.0.1", 0), Talker)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}/v1"
    config.update(model=ModelChoice("openai-compatible", "talker", address))
    pairs = [(first_paint_ms(BARE), first_paint_ms(OURS, str(root))) for _ in range(7)]
    bare, ours = map(median, zip(*pairs, strict=True))
    window = [sys.executable, Path(__file__).with_name("window_at_work.py"), root]
    figures = {"bare_paint_ms": bare, "first_paint_ms": ours, "first_paint_ratio": ours / bare}
    variables = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    }
    return figures | json.loads(subprocess.check_output(window, env=variables))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    with tempfile.TemporaryDirectory() as scratch:
        figures = measure((parser.parse_args().keep or Path(scratch)).resolve())
    missed = [name for name, most in TARGETS.items() if figures[name] > most]
    for name, value in figures.items():
        target = f"  at most {TARGETS[name]}" if name in TARGETS else ""
        print(f"{name:28}{value:9.1f}{target}{'  MISSED' * (name in missed)}")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
