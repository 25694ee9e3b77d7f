"""On any system: the frozen program given edits, runs, undoes, serves, is extended and opens."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from build import REPOSITORY

sys.path.append(str(REPOSITORY / "tests"))
from support.hub import gguf
from support.mcp_setup import ODD
from support.strict_server import PROVIDERS, StrictServer, call, say
from waiting import running, until

PLUGIN = """
from backtrail.plugin import Use, flow

@flow
def relay():
    return (yield Use("mcp__odd__cut")).text
"""


def check_doors(program: Path, project: Path, variables: dict[str, str]) -> None:
    @contextmanager
    def door(*words: str) -> Iterator[subprocess.Popen[str]]:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        with running([program, *words], cwd=project, env=variables, **pipes) as process:
            (limit := threading.Timer(120, process.kill)).start()  # a read has no timeout
            try:
                yield process
            finally:
                limit.cancel()

    def initialize(process: subprocess.Popen[str], frame: str, **params: object) -> None:
        text = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
        process.stdin.buffer.write(frame.format(text=text, size=len(text)).encode())
        process.stdin.flush()

    with door("serve", "--json") as process:
        said = json.loads(process.stdout.readline())
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        opener.addheaders = [("Authorization", f"Bearer {said['token']}")]
        for path, body, wanted in ("", None, b"main.js"), ("api/log", b"{}", b"a.txt"):
            with opener.open(f"{said['base']}/{path}", body, 60) as answer:
                assert wanted in answer.read(), path

    with door("acp") as process:
        initialize(process, "{text}\n", protocolVersion=1)
        assert json.loads(process.stdout.readline())["result"]["agentCapabilities"]["loadSession"]

    with door("lsp") as process:
        frame = "Content-Length: {size}\r\n\r\n{text}"
        initialize(process, frame, processId=None, rootUri=project.as_uri(), capabilities={})
        read = process.stdout.buffer.readline
        head = dict(line.split(": ") for line in iter(lambda: read().decode().strip(), ""))
        answer = json.loads(process.stdout.buffer.read(int(head["Content-Length"])))
        assert answer["result"]["capabilities"]["codeActionProvider"]


def check(program: Path, scratch: Path, server: StrictServer) -> None:
    project, data = scratch / "project", scratch / "data"
    project.mkdir()
    variables = os.environ | {"BACKTRAIL_HOME": str(data), "QT_QPA_PLATFORM": "offscreen"}
    for provider in PROVIDERS:
        variables |= server.environment(provider)

    def cli(*words: str) -> str:
        options = {"cwd": project, "env": variables, "timeout": 120, "check": True}
        return subprocess.run([program, *words], stdout=subprocess.PIPE, **options).stdout.decode()

    for provider in PROVIDERS:
        server.script(
            say(call("run_command", command="echo ran-here")),
            say(call("write_file", path="a.txt", content=provider)),
            say("Done."),
        )
        result = cli("run", "Write it", "--yes", "--json", "--model", server.model(provider))
        assert json.loads(result)["status"] == "done", result
        assert server.heard().count("ran-here") > 1, server.heard()
        assert (project / "a.txt").read_text() == provider
        cli("undo")
        assert not (project / "a.txt").exists()

    check_doors(program, project, variables)

    (data / "plugins").mkdir()
    (data / "plugins" / "relay.py").write_text(PLUGIN)
    (data / "mcp.json").write_text(json.dumps({"mcpServers": {"odd": ODD}}))
    assert json.loads(cli("flow", "relay", "--yes", "--json"))["value"].startswith("Hello")
    assert "/review" in cli("prompts") and "go-unused" in cli("recipes")

    # Only llama.cpp itself can say that this file has no weights.
    (scratch / "hollow.gguf").write_bytes(gguf(context_length=16_384))
    cli("local", "--add", str(scratch / "hollow.gguf"))
    words = [program, "ask", "Hello", "--model", "local/hollow"]
    said = subprocess.run(words, cwd=project, env=variables, capture_output=True, timeout=120)
    assert b"error loading model" in said.stdout + said.stderr, said

    settings = data / "settings.json"
    with running([program, project], env=variables) as app:

        def is_recent() -> bool:
            assert app.poll() is None, "The window ended"
            return settings.is_file() and project.name in settings.read_text("utf-8")

        until("the window to open the project", is_recent)
    assert not (log := data / "backtrail.log").exists(), log.read_text("utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, StrictServer() as server:
        check(Path(sys.argv[1]).resolve(), Path(name).resolve(), server)
    print("The frozen app works.")
