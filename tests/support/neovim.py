"""A real headless Neovim with `backtrail lsp` attached, driven over its standard input."""

import asyncio
import json
import shutil
import sys

from .harness import until

_SETUP = """
vim.o.hidden, vim.o.swapfile = true, false
said, asked, answers, bars = {}, {}, {}, {}
function attach(command, root)
  client = vim.lsp.get_client_by_id(vim.lsp.start_client({
    name = 'backtrail', cmd = command, root_dir = root, flags = {debounce_text_changes = 0},
    handlers = {
      ['window/showMessage'] = function(_, it) table.insert(said, it.message) end,
      ['$/progress'] = function(_, it) table.insert(bars, it) end,
      ['window/showMessageRequest'] = function(_, it)
        table.insert(asked, it.message)
        return it.actions[table.remove(answers, 1) or 0] or vim.NIL
      end,
    },
  }))
  assert(vim.wait(20000, function() return client.initialized end))
end
function actions(line, diagnostics)
  vim.api.nvim_win_set_cursor(0, {line, 0})
  local params = vim.lsp.util.make_range_params()
  params.context = {diagnostics = diagnostics or {}}
  return client.request_sync('textDocument/codeAction', params, 20000, 0).result
end
function pick(line, words, diagnostics)
  vim.ui.select = function(items, _, choose)
    for _, item in ipairs(items) do
      if item[2].title:find(words, 1, true) then return choose(item) end
    end
    table.insert(said, 'no such action')
  end
  vim.api.nvim_win_set_cursor(0, {line, 0})
  vim.lsp.buf.code_action({diagnostics = diagnostics or {}})
end
local rest = ''
vim.fn.stdioopen({on_stdin = function(channel, data)
  data[1], rest = rest .. data[1], nil
  rest = table.remove(data)
  for _, line in ipairs(data) do
    local ok, value = pcall(assert(loadstring(vim.json.decode(line))))
    vim.fn.chansend(channel, vim.json.encode({ok = ok, value = value}) .. '\\n')
  end
end})
"""


class Neovim:
    async def start(self, root, scratch, *options, named_root=True):
        assert shutil.which("nvim"), "Install Neovim."
        (setup := scratch / "setup.lua").write_text(_SETUP)
        self.process = await asyncio.create_subprocess_exec(
            *("env", f"XDG_CACHE_HOME={scratch}", "nvim", "--headless", "--clean", "-n"),
            *("-c", f"luafile {setup}"),
            cwd=root,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
        )
        command = [sys.executable, "-m", "backtrail", "lsp", *options]
        await self.call("attach", command, *[str(root)] * named_root)
        self.server_id = await self.lua("return client.rpc.pid")
        return self

    async def lua(self, code):
        self.process.stdin.write(f"{json.dumps(code)}\n".encode())
        answer = json.loads(await asyncio.wait_for(self.process.stdout.readline(), 30))
        assert answer["ok"], answer
        return answer.get("value")

    async def call(self, function, *arguments):
        given = f"vim.json.decode([==[{json.dumps(arguments)}]==])"
        return await self.lua(f"return {function}(unpack({given}))")

    async def do(self, *commands):
        for command in commands:
            await self.call("vim.cmd", f"silent {command}")

    async def open(self, path):
        """Gives the titles of its first line's actions, so the server has heard of it."""
        await self.do(f"edit {path}")
        await self.lua("vim.lsp.buf_attach_client(0, client.id)")
        return await self.titles(1)

    async def titles(self, line):
        return [action["title"] for action in await self.call("actions", line)]

    async def hears(self, words):
        """The next message that has these words."""

        async def said():
            return [text for text in await self.lua("return said") if words in text]

        try:
            found = await until(said)
        except TimeoutError:
            raise AssertionError(await self.lua("return said")) from None
        await self.lua("said = {}")
        return found[0]

    async def kill(self):
        """The server then ends by itself, as its input has."""
        if self.process.returncode is None:
            self.process.kill()
        await self.process.wait()
