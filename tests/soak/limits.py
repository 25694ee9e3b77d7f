"""Give the command line input past each limit, and check that the answer is quick and clear.

    python tests/soak/limits.py           # every case
    python tests/soak/limits.py replay    # those whose names hold one of these words

Huge files are sparse, so they take no disk space. Linux only.
"""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from rig import isolated

from support.chats import offer, read
from support.cli import Shell
from support.harness import edit, run
from support.strict_server import call, events, say

MOST_CPU_SECONDS, MOST_MEMORY_MB = 6, 350
MB, HUGE = 1_000_000, 1_000_000_001


def task(*calls):
    return {"turns": [say(*calls), say("Done.")] if calls else [say("Done.")]}


def with_huge(*paths):
    """Files that are read for the model's sake. The task goes on without them."""
    return {"files": dict.fromkeys(paths, HUGE), "says": "Done."} | task(edit("a.py", "1", "2"))


def limited(**limits):
    return {"../home/settings.json": json.dumps({"limits": limits})}


def prompts(**texts):
    return {f".backtrail/prompts/{name}.md": text for name, text in texts.items()}


CASES = {
    "problems": {"files": {"log": 200 * MB + 1}, "words": "problems log", "says": "200 MB"},
    "piped input": {"files": {"../stdin": 200 * MB + 1}, "says": "200 MB"},
    "replay": {"files": {"../x": HUGE}, "words": "replay ../x", "says": "1000 MB"},
    "read": {"files": {"x": 100 * MB + 1}, "says": "100 MB"} | task(read("x")),
    "ignored read": {"files": {"x.log": 5 * MB + 1, ".gitignore": "*.log"}, "says": "5 MB"}
    | task(read("x.log")),
    "search": {"files": {"x": HUGE}, "says": "No line matches"}
    | task(call("search", pattern="zz")),
    "mention": {"files": {"x": 5 * MB + 1}, "words": "run @x", "says": "5 MB"} | task(),
    "files": {
        "files": limited(files=2) | dict.fromkeys("xyz", ""),
        "words": "log",
        "says": "limits.files",
    },
    "note": {"says": "length <= 500"} | task(call("add_note", note="x" * 501)),
    "options": {"says": "<= 4"} | task(offer(*[("Title",)] * 5)),
    "command": {"says": "too long"} | task(run("echo " + "x" * 200_000)),
    "jobs": {"says": "jobs are running"}
    | task(*(run(f"echo {n}; sleep 600", background=True) for n in range(17))),
    "reply": {"turns": [lambda _: events(b"data: " + b"x" * 100 * MB)], "says": "100 MB"},
    "mcp file": {"files": {".mcp.json": 100_001}, "words": "mcp", "says": "100,000"},
    "plugin": {"files": {".backtrail/plugins/x.py": HUGE}, "words": "plugins", "says": "1 MB"},
    "prompt": {"files": {".backtrail/prompts/x.md": HUGE}, "words": "run /x", "says": "200 kB"},
    "includes": {
        "files": prompts(x="{{include y}}" * 101, y="."),
        "words": "run /x",
        "says": "100",
    },
    "nested includes": {
        "files": prompts(**{f"p{n}": f"{{{{include p{n + 1}}}}}" for n in range(9)}, p9="."),
        "words": "run /p0",
        "says": "8 deep",
    },
    "mentions": task()
    | {
        "files": {f"f{n}": "text" for n in range(21)},
        "words": "run '" + " ".join(f"@f{n}" for n in range(21)) + "'",
        "says": "nothing of f20",
    },
    "repositories": task(run("true"))
    | {"files": {f"r{n}/.git/HEAD": "" for n in range(1_001)}, "says": "can protect 1,000"},
    "recipe": {"files": {".backtrail/recipes/x.md": HUGE}, "words": "recipes", "says": "200 kB"},
    "settings": {"files": {"../home/settings.json": HUGE}, "words": "log", "says": "10 MB"},
    "skill": with_huge(".backtrail/skills/x/SKILL.md"),
    "rules": with_huge("AGENTS.md", "CLAUDE.md"),
    "notes": with_huge("AGENT_NOTES.md"),
    "personal notes": {"files": {"../home/notes.md": HUGE}, "says": "10 MB"},
    "label": {"words": "label 1 " + "x" * 1_001, "says": "1,000"},
    "ignore file": with_huge() | {"files": {".gitignore": 10 * MB + 1}},  # Git reads all of one
    "secret files": with_huge(".env", "id_rsa"),
    "manifests": with_huge("pyproject.toml", "package.json", "Makefile", "setup.cfg", "tox.ini")
    | {"words": "run Go --check true"},
    "manifests, for checks": with_huge("pyproject.toml", "package.json", "Makefile", "setup.cfg")
    | {"words": "checks", "turns": [], "says": ""},
    "sources": with_huge("b.py", "tests/test_b.py"),
}


def attempt(shell, files={}, words="run Go", turns=(), says=""):  # noqa: B006
    """Whether it said so, and what it took."""
    for path, content in ({"a.py": "A = 1\n", "../stdin": ""} | files).items():
        shell.write(path, content if isinstance(content, str) else "x = 1\n" * 2_000)
        if isinstance(content, int):
            os.truncate(shell.root / path, content)
    shell.server.script(*turns)
    words = [*shlex.split(words), *["--yes", "--no-lsp"] * words.startswith("run")]
    with open(shell.root / "../stdin") as given, open(shell.root / "../out", "w+") as out:
        process = shell.start(*words, stdin=given, stdout=out, stderr=subprocess.STDOUT)
        _, _, usage = os.wait4(process.pid, 0)
        out.seek(0)
        said = out.read() + (shell.server.heard()[-3_000:] if shell.server.requests else "")
    seconds, memory = usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1000
    is_clear = says in said and "Traceback" not in said
    is_quick = seconds < MOST_CPU_SECONDS and memory < MOST_MEMORY_MB
    print(f"{seconds:5.1f} s of CPU{memory:6} MB ", says if is_clear else said[:500])
    return is_clear and is_quick


if __name__ == "__main__":
    failed = []
    for name, case in CASES.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            print(f"{name:24}", end="", flush=True)
            with isolated() as (place, server):
                failed += [name] * (not attempt(Shell(place / "shop", server), **case))
                server.rejections.clear()
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
