"""What is served at which path."""

import asyncio
from pathlib import Path

from aiohttp import web

from backtrail.core.commands import COMMANDS, read_arguments
from backtrail.core.wire import Failure, Perform, read_json
from backtrail.server.web.guards import LARGEST_REQUEST, add_headers, as_json, guard
from backtrail.server.web.page import page_handler
from backtrail.server.web.schema import schema
from backtrail.server.web.sockets import Sockets

_STATUSES = {"WrongUsage": 400, "Bug": 500, "ModelError": 502}
_FAILED = 409


def application(root: Path, token: str, perform: Perform, sockets: Sockets) -> web.Application:
    async def about(_: web.Request) -> web.Response:
        return as_json({"folder": str(root), "name": root.name})

    async def describe(_: web.Request) -> web.Response:
        return as_json(await asyncio.to_thread(schema))

    async def connect(request: web.Request) -> web.StreamResponse:
        return await sockets.serve(request, perform)

    async def command(request: web.Request) -> web.Response:
        name, body = request.match_info["command"], await request.read()
        try:
            arguments = read_arguments(name, read_json(body or b"{}"))
            return as_json({"result": await perform(name, arguments)})
        except Exception as error:
            failure = Failure.of(error)
            status = _STATUSES.get(failure.kind, _FAILED) if name in COMMANDS else 404
            return as_json({"error": failure}, status)

    app = web.Application(middlewares=[guard(token)], client_max_size=LARGEST_REQUEST)
    app.on_response_prepare.append(add_headers)
    app.router.add_get("/api", about)
    app.router.add_get("/api/schema", describe)
    app.router.add_get("/api/socket", connect)
    app.router.add_post("/api/{command}", command)
    app.router.add_get("/{name:(?!api/).*}", page_handler(), name="page")
    return app
