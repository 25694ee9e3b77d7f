"""Good inputs, for the fuzzer to spoil."""

SOURCES = [
    b'''"""A cart."""\n\nimport os\n\n\nclass Cart:\n    # Prices are in cents, to keep sums exact.
    def total(self, items, tax=0.2):\n        if not items:\n            return 0  # nothing yet
        prices = [item["price"] for item in items]\n        return round(sum(prices) * (1 + tax))

    def label(self):\n        return f'{self.name}: <b>' + "a & b\\n"\n''',
    b"""/* Totals. */\nimport { sum } from './sum';\n\nexport function total(items, tax) {
\tconst ok = /^[a-z/]+$/.test(`${items[0]}`);\n\tif (!ok) {\n\t\treturn 0; // none\n\t}
\treturn sum(\n\t\titems.map((item) => item.price),\n\t\ttax,\n\t);\n}\n""",
    b"# Notes\n\nIt is a sentence, with some more words.\n\n- one\n- one\n\n```sh\nmake all\n```\n",
    b"a\nb\na\n\na\nb\n}\n}\n\nb\nb\na",
]
REPLIES = [
    b"Change `cart.py`:\n\ncart.py\n```python\n<<<<<<< SEARCH\nx = 1\n=======\nx = 2\n"
    b">>>>>>> REPLACE\n```\nREAD `src/a.py`\nSEARCH total\n",
    b"```diff\n--- a/cart.py\n+++ b/cart.py\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n\\ No newline\n```\n",
    b"*** Begin Patch\n*** Update File: a.py\n@@ def f\n-a\n+b\n*** End Patch\nLIST src\n",
    b'**File: src/a.md**\n~~~markdown title="a.md"\n# A\n\n```\ncode\n```\n~~~\n',
]
MARKDOWN = [
    b"# A\n\nSee *it*, **that**, ~~not~~ `src/a.py:3` and [a](b.py#L2) or <http://a.test>.\n\n"
    b'> 1. one\n>    - two &amp; <script>\n\nFile "a.py", line 3 ![i](x "t")\n\n[r]: a.py\n',
    b"| a | b |\n|:--|--:|\n| 1 | `x` |\n\n```python\ndef f(x):\n\treturn '<a>'\n```\n\n    code\n",
]
MENTIONS = [
    b'Fix @src/a.py:3-9, (@"my \\"file\\".py") and @a.py#Cart.total\'s @step:12 @problem:a.py:3\n'
    b"```\n@cache\n```\n@property \n def f(): me@a.test",
]
COMMANDS = [
    b"uv run python -m pytest -k 'a and b' \"tests/a b.py\" a\\ b",
    b"npx npm run test -- --watch",
    b"git stash pop && ./run.sh $HOME > out",
]
SECRETS = [
    b'# keys\nexport API_KEY="sk-0123456789\\"abcdef" # old\nURL=db://me:hunter2222@db.test/x\n',
    b'{"token": "0123456789abcdef", "a": {"b": "c\\nd"}}\n',
    b"-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC==\nmachine a password hunter2222\n",
]
PROMPTS = [
    b"---\n# note\nname: review\ndescription: Review: [all] it\n  and more\nargument-hint: FILE\n"
    b"globs: *.py\nmeta:\n  on: 2020-01-02\n  list: [1, 0x1f, 1:30, !!int 2, !!bool yes, {a: b}]\n"
    b"  when: !!timestamp 2020-01-02\n---\nLook at $1, $ARGUMENTS[1] and {{ file or diff? }}.\n"
    b"{{#if problem}}{{problem}}{{else}}\\{{none}}{{/if}} {{include b}} `$2`\n```\n{{diff}}\n```\n",
]
RECIPES = [
    b"---\ntitle: Add it\nkind: NameError, KeyError\nlanguage: [python]\nfiles: src/**/*.{py,pyi}\n"
    b"message: name '(?P<name>\\w{1,40})' (is|was)+ not [a-z]*\ntools:\n  - edit_file\nrounds: 2\n"
    b"check: pytest 'a b' {{path}} -k {{name}}\n---\nDefine {{name}} in `{{path}}`.\n"
    b"{{#if test}}Run {{test}}.{{else}}{{file}}{{/if}}\n```\n{{problem}}\n```\n",
    b"---\nfiles:\n  - '*a*b?[c-d].py'\n  - src/*\nrounds: 0x3\ntools: 1\n---\nMend {{message}}.\n",
]
SETTINGS = {
    "model": {"provider": "openai-compatible", "name": "small"},
    "theme": "dark",
    "text_size": 13,
    "recent": ["/a", "/b"],
    "budget": 2.5,
    "limits": {"files": 10, "file_mb": 1},
    "roles": {"critic": {}},
    "servers": {"ty": {"enabled": False}},
}
MCP = {
    "mcpServers": {
        "a": {"command": "python", "args": ["${workspaceFolder}/s.py", 1], "env": {"A": "${B:-c}"}},
        "b": {"type": "http", "url": "http://a.test/${env:C:-d}", "headers": {"A": "b"}},
        "c": {"command": "~/run", "cwd": "tools", "timeout": 5, "disabledTools": ["x"]},
    }
}
