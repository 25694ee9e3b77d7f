"""`backtrail serve` as a real process, and a browser on its page."""

import json
import select
import shutil
import signal
import socket
import socketserver
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress

from .cli import finish

_OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Served:
    def __init__(self, shell, *words):
        self.process = shell.start("serve", "--json", "--no-lsp", *words)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        said = json.loads(line)
        self.address, self.base = said["address"], said["base"]
        self.port, self.token = said["port"], said["token"]
        self.headers = {"Authorization": f"Bearer {self.token}"}

    def request(self, path, body=None, headers=None):
        """Its status, its headers and its body."""
        headers = self.headers if headers is None else headers
        try:
            answer = _DIRECT.open(urllib.request.Request(self.base + path, body, headers), None, 30)
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            return answer.status, answer.headers, answer.read()

    def call(self, command, **arguments):
        status, _, body = self.request(f"/api/{command}", json.dumps(arguments).encode())
        assert status == 200, body
        return json.loads(body)["result"]

    def stop(self):
        """It must end in good order, and must not have logged its token."""
        self.process.send_signal(signal.SIGTERM)
        ended = finish(self.process, 0)
        assert self.token not in ended.stdout + ended.stderr


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium")
    assert path, "Install Chromium."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_OFFLINE)
        yield browser
        browser.close()


class Tunnel(socketserver.ThreadingTCPServer):
    """Like `ssh -L`: another port, and connections that can be cut."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.far, self.is_up, self._ends = port, True, []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def finish_request(self, near, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.far)) as far:
            self._ends.append(near)
            while self.is_up:
                source = select.select([near, far], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                (far if source is near else near).sendall(data)

    def cut(self):
        self.is_up = False
        for end in self._ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def __exit__(self, *_):
        self.shutdown()
        self.cut()
        self.server_close()
