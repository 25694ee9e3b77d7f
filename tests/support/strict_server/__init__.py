"""A scripted loopback server for all three model APIs, which rejects what the real ones reject.

Its rules follow the providers' documentation and SDK types; no hosted API was called.

    with StrictServer() as server:
        server.script(say("Looking.", call("read_file", path="a.py")), status(529), say("Done."))
"""

from .server import PROVIDERS, StrictServer
from .turns import call, cut_stream, events, say, status, stream_error, token_limit

__all__ = [
    "PROVIDERS",
    "StrictServer",
    "call",
    "cut_stream",
    "events",
    "say",
    "status",
    "stream_error",
    "token_limit",
]
