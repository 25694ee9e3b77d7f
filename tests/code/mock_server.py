"""A language server for which every line with BAD in it is an error.

Its arguments are a folder and how it gives errors: pull, push or unversioned. Files in the folder
steer it: it answers nothing while `hold` exists, and dies while `crash` does. It writes `log`.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

folder, mode = Path(sys.argv[1]), sys.argv[2]
texts = {}


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    sys.stdout.buffer.flush()


def log(**entry):
    with open(folder / "log", "a") as file:
        file.write(json.dumps(entry) + "\n")


def errors(address):
    return [
        {"range": {"start": {"line": n, "character": line.index("BAD")}}, "message": "It is bad"}
        for n, line in enumerate(texts.get(address, "").split("\n"))
        if "BAD" in line
    ]


def publish(address, version):
    versioned = {"version": version} if mode == "push" and version else {}
    report = {"uri": address, "diagnostics": errors(address), **versioned}
    send(method="textDocument/publishDiagnostics", params=report)


def handle(method, params):
    document = params.get("textDocument", {})
    address = document.get("uri")
    match method:
        case "initialize":
            send(id="mine", method="workspace/configuration", params={"items": [{"section": "a"}]})
            return {"capabilities": {"diagnosticProvider": mode == "pull"}}
        case "textDocument/diagnostic":
            return {"kind": "full", "items": errors(address)}
        case "textDocument/didOpen":
            texts[address] = document["text"]
        case "textDocument/didChange":
            texts[address] = params["contentChanges"][0]["text"]
        case "textDocument/didClose":
            del texts[address]
        case _:
            return None
    if mode != "pull":
        publish(address, document.get("version"))
    return None


signal.signal(signal.SIGTERM, signal.SIG_IGN)
child = subprocess.Popen(["sleep", "600"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
log(method="start", pids=[os.getpid(), child.pid], variables=dict(os.environ))
print("A banner, as from a wrapper script", flush=True)
while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
    log(**message)
    while (folder / "hold").exists():
        time.sleep(0.005)
    if (folder / "crash").exists():
        sys.exit("error: out of cheese")
    if "method" in message:
        result = handle(message["method"], message["params"])
        if "id" in message:
            send(id=message["id"], result=result)
