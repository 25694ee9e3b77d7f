"""The scripted model, with a clock that leaves its own work out."""

import os
from contextlib import contextmanager

from backtrail.code.servers.catalog import BUILT_IN
from backtrail.models import parse_model
from backtrail.models.providers import PRESETS
from backtrail.settings import config
from backtrail.settings.servers import ServerSetting
from support.strict_server import StrictServer
from timeline import now

_PROVIDER = "openai-compatible"


@contextmanager
def timed_model(home):
    """Chosen in the settings under `home`, with no language server.

    Its `times` are each request's arrival, and the end of the reply.
    """
    for preset in PRESETS:
        for name in (*preset.key_variables, preset.url_variable):
            os.environ.pop(name, None)
    server = StrictServer()
    server.times = []

    class Timed(server.RequestHandlerClass):
        def do_POST(self):
            self.arrived = now()
            super().do_POST()

        def _send_stream(self, *arguments):
            server.times.append(times := [self.arrived, 0])
            super()._send_stream(*arguments)
            times[1] = now()
            server.requests.clear()  # or this process would slow down as they pile up

    server.RequestHandlerClass = Timed
    os.environ |= server.environment(_PROVIDER) | {
        "BACKTRAIL_HOME": str(home),
        "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
    }
    off = {kind.name: ServerSetting(enabled=False) for kind in BUILT_IN}
    config.update(model=parse_model(server.model(_PROVIDER)), servers=off, token_budget=10**9)
    with server:
        yield server
