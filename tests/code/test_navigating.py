"""The model's lookups and renames, against real servers."""

import json
import os

import pytest

from backtrail.code.servers import Servers
from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.plans import Undo
from backtrail.protocol.steps import Step
from backtrail.tools.navigating import look_up, rename_symbol
from backtrail.tools.workspace import Workspace

CART = '''# total is below
LIMIT = 3


class Cart:
    def total(self) -> int:
        """What it all costs."""
        count = 1
        return count


class Order:
    def total(self) -> str:
        count = ""
        return count
'''
SHOP = {
    "cart.py": CART,
    "use.py": "import os\nfrom cart import Cart\nCart().total(), os.getcwd()\n",
}


class Tools:
    def __init__(self, bench):
        self.bench, self.servers = bench, None

    async def open(self, files, servers=True):
        for path, content in files.items():
            self.bench.write(path, content)
        await self.bench.open()
        self.servers = Servers(self.bench.root, {}, dict(os.environ), bool) if servers else None
        self.workspace = Workspace(self.bench.project._timeline, None, self.servers)

    def look(self, action, path="", name="", **more):
        arguments = {"action": action, "path": path, "name": name, **more}
        return look_up(self.workspace, json.dumps(arguments)).text

    def rename(self, path, name, new_name, **more):
        arguments = {"path": path, "name": name, "new_name": new_name, **more}
        write, timeline = (
            rename_symbol(self.workspace, json.dumps(arguments)),
            self.workspace.timeline,
        )
        return timeline.commit(timeline.apply(Step("model", "", write.changes), write.contents))

    def contents(self, paths):
        return {path: (self.bench.root / path).read_bytes() for path in paths}


@pytest.fixture
def tools(bench):
    yield (tools := Tools(bench))
    if tools.servers:
        tools.servers.close()


async def test_lookups_need_only_a_file_and_a_name(tools):
    await tools.open(SHOP)
    defined = "cart.py:6:def total(self) -> int:"
    body = [
        '7\t        """What it all costs."""',
        "8\t        count = 1",
        "9\t        return count",
    ]
    assert tools.look("definition", "use.py", "total").split("\n") == [defined, *body]
    assert tools.look("references", "cart.py", "total").split("\n") == [
        defined,
        "use.py:3:Cart().total(), os.getcwd()",
    ]
    assert "What it all costs." in tools.look("hover", "use.py", "total()")
    assert "-> str" in tools.look("hover", "cart.py", "Order.total")
    assert "-> str" in tools.look("hover", "cart.py", "total", line=13)
    assert "not readable here" in tools.look("definition", "use.py", "os.getcwd")


@pytest.mark.parametrize("servers", [True, False])
async def test_symbols_are_listed_with_or_without_a_server(tools, servers):
    await tools.open(SHOP | {"job.rb": "def grand_total\nend\n"}, servers)
    assert tools.look("symbols", "cart.py").split("\n") == [
        *["2\tLIMIT = 3"] * servers,
        "5\tclass Cart:",
        "6\t  def total(self) -> int:",
        "12\tclass Order:",
        "13\t  def total(self) -> str:",
    ]
    found = tools.look("symbols", name="Total").split("\n")
    assert [line.split(":")[:2] for line in found] == [
        ["cart.py", "6"],
        ["cart.py", "13"],
        ["job.rb", "1"],
    ]


@pytest.mark.parametrize(("servers", "path"), [(False, "cart.py"), (True, "job.rb")])
async def test_with_no_server_the_model_is_sent_to_search(tools, servers, path):
    await tools.open(SHOP | {"job.rb": "def total\nend\n"}, servers)
    with pytest.raises(BacktrailError, match="Use search"):
        tools.look("definition", path, "total")
    with pytest.raises(BacktrailError, match="Use search"):
        tools.rename(path, "total", "cost")


async def test_a_bad_request_is_told_what_to_send(tools):
    await tools.open(SHOP)
    for arguments, more, why in [
        (("hover", "cart.py", "total"), {"line": 2}, "It is on lines 1, 6, 13"),
        (("hover", "cart.py", "absent"), {}, "is not in cart.py"),
        (("hover", "cart.py", "."), {}, "is not in cart.py"),
        (("hover", "kart.py", "total"), {}, "Did you mean cart.py"),
        (("hover", "../cart.py", "total"), {}, "outside the project"),
        (("hover", "", "total"), {}, "path and a name"),
        (("symbols",), {}, "path or a name"),
        (("guess", "cart.py"), {}, "not valid"),
    ]:
        with pytest.raises(BacktrailError, match=why):
            tools.look(*arguments, **more)


async def test_no_secret_is_shown(tools):
    secret = "sk-made-up-0123456789"
    await tools.open({".env": f"def key(): pass\nKEY={secret}\n", "a.py": f'key = "{secret}"\n'})
    for action in ("definition", "references", "hover"):
        assert "[secret hidden]" in tools.look(action, "a.py", "key")
    assert tools.look("symbols", name="key") == 'a.py:1:key = "[secret hidden]"'
    with pytest.raises(BacktrailError, match="secret file"):
        tools.look("symbols", ".env")


async def test_a_rename_is_one_step_that_keeps_every_other_byte(tools, bench):
    def files(name):
        use = f'from lib import {name}\r\nx = "é", {name}(), "total"\r\n'
        return {
            "lib.py": f"def {name}(): pass\n".encode("utf-8-sig"),
            "emoji.py": f'import lib\nx = "😀😀\u2028\f", lib.{name}(), lib.{name}'.encode(),
            "latin.py": use.encode("latin-1"),
            "wide.py": use.encode("utf-16"),
            "other.py": b"def total(): pass\n",
        }

    await tools.open(before := files("total"))
    step = tools.rename("latin.py", "total", "grand_total")
    assert tools.contents(before) == files("grand_total")

    await bench.do(Undo((step.id,)))
    assert tools.contents(before) == before


async def test_a_definition_in_c_is_the_body_and_not_the_declaration(tools, require):
    require("clangd")
    source = '#include "lib.h"\nint total(void)\n{\n  return 1;\n}\n\nint other;\n'
    await tools.open({"lib.h": "int total(void);\n", "lib.c": source})
    expected = "lib.c:2:int total(void)\n3\t{\n4\t  return 1;\n5\t}"
    assert tools.look("definition", "lib.h", "total") == expected


@pytest.mark.parametrize("storage", ["", "static "])
async def test_a_rename_in_c_reaches_files_that_were_never_opened(tools, require, storage):
    require("clangd")

    def files(name):
        use = f'#include "lib.h"\nint use(void) {{ /* 😀 */ return {name}(); }}\n'.encode()
        own = b"static int total(void) { return 2; }\n"
        header = f"{storage}int {name}(void) {{ return 1; }}\n".encode()
        return {"lib.h": header, "a.c": use, "b.c": use, "own.c": own}

    await tools.open(files("total"))
    assert len(tools.look("references", "a.c", "total").split("\n")) == 3
    tools.rename("a.c", "total", "cost")
    assert tools.contents(files("cost")) == files("cost")


@pytest.mark.parametrize("configuration", [{}, {"tsconfig.json": "{}"}])
async def test_a_rename_in_typescript_from_a_use_makes_no_alias(tools, require, configuration):
    require("typescript")

    def files(name, key):
        use = f'import {{ {name} }} from "./lib"\r\nexport const o = {{ e: "😀", {key}{name} }}\r\n'
        library = f"export const {name} = 1\n".encode("utf-8-sig")
        return {"lib.ts": library, "a.ts": use.encode(), "b.ts": use.encode()}

    await tools.open(files("total", "") | configuration)
    tools.rename("a.ts", "total", "cost", line=1)
    assert tools.contents(files("", "")) == files("cost", "total: ")


async def test_a_rename_that_is_unclear_or_cannot_be_whole_changes_nothing(tools, bench):
    files = SHOP | {
        "latin.py": "from cart import LIMIT  # é\n".encode("latin-1"),
        ".gitignore": "made/\n",
        "made/stub.py": "def stub(): pass\n",
        "c.py": "from os import getcwd as here\nhere()\n",
        "b.py": "from made.stub import stub\n",
    }
    await tools.open(files)
    before = tools.contents(files)
    for arguments, why in [
        (("cart.py", "count", "n"), "lines 8, 9, and more on lines 14, 15"),
        (("cart.py", "LIMIT", "上限"), "latin.py: The file is encoded as LATIN-1"),
        (("cart.py", "LIMIT", "two words"), "is not a name"),
        (("use.py", "getcwd", "here"), "outside the project"),
        (("use.py", "cart", "basket"), "is the module cart.py"),
        (("b.py", "stub", "other"), "made/stub.py"),
    ]:
        with pytest.raises(BacktrailError, match=why):
            tools.rename(*arguments)
    assert tools.contents(files) == before

    tools.rename("c.py", "here", "cwd")
    assert bench.read("c.py") == "from os import getcwd as cwd\ncwd()\n"
    tools.rename("cart.py", "count", "n", line=14)
    assert bench.read("cart.py") == CART.replace(
        'count = ""\n        return count', 'n = ""\n        return n'
    )
