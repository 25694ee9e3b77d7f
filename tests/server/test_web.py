"""The server's guards and limits, in this process. tests/slow/check_web.py has the page."""

import asyncio
import json
import re

import aiohttp
import pytest
from aiohttp.test_utils import TestClient, TestServer

from backtrail.core.commands import COMMANDS
from backtrail.core.link import Link
from backtrail.protocol.events import Trouble
from backtrail.protocol.terms import Wishes
from backtrail.server.web import sockets as socket_limits
from backtrail.server.web import work as work_limits
from backtrail.server.web.guards import LARGEST_REQUEST
from backtrail.server.web.routes import application
from backtrail.server.web.sockets import Sockets
from backtrail.server.web.work import Work
from support.server_docs import PAGE, up_to_date

TOKEN = {"Authorization": "Bearer right"}


@pytest.fixture
async def client(tmp_path):
    """Its folder is opened by the first command that gets through."""
    sockets = Sockets()
    link = Link(tmp_path, sockets.tell, watch=False, language_servers=False)
    work = Work(link.perform, Wishes())
    async with TestClient(TestServer(application(link.root, "right", work.perform, sockets))) as to:
        to.sockets = sockets
        yield to
    await work.close()
    await link.close()


def test_the_table_of_commands_is_true():
    assert PAGE.read_text("utf-8") == up_to_date(), "Run python tests/support/server_docs.py"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": "Bearer ríght"}, 401),
        ({"Cookie": "token=right"}, 401),
        ({"Sec-WebSocket-Protocol": "backtrail, token.wrong"}, 401),
        ({"Sec-WebSocket-Protocol": "token.right"}, 401),
        (TOKEN | {"Host": "evil.example"}, 403),
        (TOKEN | {"Host": "localhost.evil.example:80"}, 403),
        (TOKEN | {"Origin": "http://evil.example"}, 403),
        (TOKEN | {"Origin": "null"}, 403),
        (TOKEN | {"Host": "localhost:9000", "Origin": "http://localhost:9001"}, 403),
    ],
)
async def test_strangers_are_refused(client, headers, status):
    for method, path in (("POST", "log"), ("GET", "socket"), ("GET", "schema")):
        answer = await client.request(method, f"/api/{path}?token=right", headers=headers)
        assert (answer.status, (await answer.json())["error"]["kind"]) == (status, "Refused")


async def test_a_tunnel_may_have_another_port_and_errors_name_their_cause(client):
    headers = TOKEN | {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    for command, body, status, words in [
        ("log", "", 200, '{"result":[]}'),
        ("log", "{", 400, "not JSON"),
        ("log", "[" * 100_000, 400, "not JSON"),
        ("log", '{"most": "3"}', 400, "$.most"),
        ("_leave", "", 404, "no command"),
        ("transcript", '{"chat": 7}', 409, "no chat 7"),
    ]:
        answer = await client.post(f"/api/{command}", data=body, headers=headers)
        assert answer.status == status and words in await answer.text()


async def test_too_much_is_refused_without_waiting_for_it(client):
    reader, writer = await asyncio.open_connection(client.host, client.port)
    head = "POST /api/say HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer right\r\n"
    writer.write(f"{head}Content-Length: {LARGEST_REQUEST + 1}\r\n\r\n".encode())
    assert b" 413 " in await reader.readline()
    writer.close()

    async def unannounced():
        yield bytes(LARGEST_REQUEST + 1)

    assert (await client.post("/api/say", data=unannounced(), headers=TOKEN)).status == 413

    reader, writer = await asyncio.open_connection(client.host, client.port)
    upgrade = "Upgrade: websocket\r\nConnection: upgrade\r\nSec-WebSocket-Version: 13\r\n"
    head = head.replace("POST /api/say", "GET /api/socket")
    writer.write(f"{head}{upgrade}Sec-WebSocket-Key: {'A' * 22}==\r\n\r\n".encode())
    await reader.readuntil(b'{"hello":true}')
    writer.write(b"\x81\xff" + (LARGEST_REQUEST + 1).to_bytes(8) + bytes(4))  # a frame's head
    assert (await reader.readexactly(4))[2:] == (1009).to_bytes(2)
    writer.close()


async def test_the_page_is_confined_and_only_its_files_are_served(client):
    page = await client.get("/")
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy and "Set-Cookie" not in page.headers
    for name in re.findall(r'(?:href|src)="(.*?)"', await page.text()):
        assert (await client.get(f"/{name}")).status == 200
    for path in ("/icons/..%2fthemes/colours.toml", "/themes/colours.toml"):
        assert (await client.get(path)).status == 404
    assert (await client.get("/", headers={"Host": "evil.example"})).status == 403


async def test_the_schema_has_every_command_and_event(client):
    text = await (await client.get("/api/schema", headers=TOKEN)).text()
    schema = json.loads(text)
    assert schema["commands"].keys() == COMMANDS.keys()
    assert schema["$defs"]["say"]["required"] == ["text"]
    assert "StepAdded" in schema["event"]["discriminator"]["mapping"]
    assert set(re.findall(r'"#/\$defs/(.*?)"', text)) <= schema["$defs"].keys()


async def test_a_client_that_falls_behind_is_dropped_and_sockets_are_counted(client, monkeypatch):
    monkeypatch.setattr(socket_limits, "MOST_SOCKETS", 1)
    socket = await client.ws_connect("/api/socket", protocols=["backtrail", "token.right"])
    assert await socket.receive_json() == {"hello": True}
    assert (await client.get("/api/socket", headers=TOKEN)).status == 503

    for _ in range(sent := 60):
        client.sockets.tell(Trouble("x" * (1 << 20)))
        await asyncio.sleep(0)  # the sender takes what the connection has room for

    assert len([each async for each in socket if each.type == aiohttp.WSMsgType.TEXT]) < sent


async def test_running_commands_are_counted_and_get_the_servers_defaults(monkeypatch):
    monkeypatch.setattr(work_limits, "MOST_RUNNING", 1)
    given = asyncio.Queue()

    async def perform(_, arguments):
        given.put_nowait(arguments)
        await asyncio.Future()

    work = Work(perform, Wishes("a/b", 2, 500))
    first = asyncio.create_task(work.perform("advance", {"wishes": Wishes(budget=1)}))
    assert await given.get() == {"wishes": Wishes("a/b", 1, 500)}
    with pytest.raises(Exception, match="commands are running"):
        await work.perform("log", {})
    await work.close()
    await asyncio.wait([first])
    assert first.cancelled()
