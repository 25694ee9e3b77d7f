import pytest

from backtrail.protocol.plans import Undo
from backtrail.timeline.secrets import MASK, is_secret
from support.chats import everything_heard, outcome, outcomes, read, write
from support.harness import edit, run
from support.strict_server import call, say

OLD, NEW = "marker-7f3a9c-old", "marker-2b8e1d-new"


@pytest.mark.parametrize("ignored", [True, False])
async def test_a_secret_is_in_no_request(bench, server, ignored):
    bench.write(".gitignore", ".env\n" * ignored)
    bench.write(".env", f"STRIPE={OLD}\n")
    bench.write("settings.py", f"FALLBACK = '{OLD}'\n")
    bench.write("AGENTS.md", f"Log in with {OLD}.")
    (bench.root / "alias").symlink_to(".env")
    await bench.open()
    prying = [read(".env"), read("alias"), read("settings.py"), call("search", pattern="marker")]
    prying += [run("cat .env; grep --color=always ark .env; cp .env copy.txt")]
    prying += [
        edit(".env", "STRIPE=marker-nearly-right", "x"),
        edit("settings.py", "FALBACK =", ""),
    ]

    await outcomes(bench, *prying)
    bench.write(".env", f"STRIPE={NEW}\n")
    bench.write("notes.txt", f"was {OLD}, is {NEW}\n")
    await outcomes(bench, *prying)
    server.script(say("A summary."), say("A message"))
    steps = [step.id for step in await bench.steps(quiet=True)]
    await bench.project.history.summary(steps, bench.model)
    await bench.project.history.commit_message(steps, bench.model)

    heard = everything_heard(server)
    assert "7f3a9c" not in heard and "2b8e1d" not in heard
    assert f"STRIPE={MASK}" in heard and ".env changed (a secret file" in heard


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("api/.env.local", f'export TOKEN="{OLD}" # ours\r\n'),
        (".env", f"DATABASE_URL=postgres://shop:{OLD}@db/shop\n"),
        (".env", f"A={OLD}\n".encode("utf-16")),
        (".env", f'KEY="{OLD}" # the "live" one\n'),
        (".env", f"KEY={OLD}\t# ours\n"),
        (".env", f"export KEY={OLD};\n"),
        ("ignored/deep/api.key", f"{OLD}\n"),
        ("credentials.json", f'{{"id": "x", "secret": "{OLD}", "port": 1}}'),
        ("secrets.yaml", f"db:\n  password: {OLD}\n"),
        (".netrc", f"machine example.com login me password {OLD}\n"),
        ("deploy/id_rsa", f"-----BEGIN KEY-----\n{OLD}\n-----END KEY-----\n"),
    ],
)
async def test_values_are_masked_even_once_their_file_is_gone(bench, path, content):
    bench.write(path, content)
    bench.write("log.txt", f"rejected: {OLD}.\n")
    bench.write(".gitignore", "ignored/\n")
    await bench.open()

    result = await outcome(bench, run(f"rm {path}; cat log.txt"))

    assert result.text.startswith(f"rejected: {MASK}.")


async def test_a_password_in_an_inherited_address_is_masked(bench, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", f"postgres://shop:{OLD}@db/shop")
    await bench.open()

    assert f"shop:{MASK}@db" in (await outcome(bench, run("echo $DATABASE_URL"))).text


async def test_ordinary_settings_do_not_garble_the_code(bench, monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", "ollama")
    bench.write(".env", "MODE=development\nLEVEL=WARNING\nHOST=localhost\nPORT=808080\n")
    bench.write(
        "a.py", code := "serve('development', logging.WARNING, 'localhost', 808080, ollama)"
    )
    await bench.open()

    assert (await outcome(bench, read("a.py"))).text == f"1\t{code}"
    assert not any(map(is_secret, [".env.example", "secrets.py", "environment.yml", "keys.ts"]))


async def test_the_model_cannot_write_over_values_that_it_cannot_see(bench):
    bench.write(".env", f"A={OLD}\nDEBUG=0\n")
    bench.write("a.py", f"KEY = '{OLD}'\n")
    await bench.open()

    whole, masked, around = await outcomes(
        bench,
        write(".env", "A=\n"),
        write("a.py", f"KEY = '{MASK}'\nMORE = 1\n"),
        edit(".env", "DEBUG=0", "DEBUG=1"),
    )

    assert whole.failed and masked.failed and not around.failed
    assert OLD in bench.read("a.py") and bench.read(".env") == f"A={OLD}\nDEBUG=1\n"


async def test_model_keys_reach_no_command_and_no_token_reaches_the_model(
    bench, server, monkeypatch
):
    monkeypatch.setenv("FORGE_TOKEN", OLD)
    bench.write("pasted.txt", server.key)
    await bench.open()

    await outcomes(bench, run("env > ../seen; env"), read("pasted.txt"))

    assert server.key not in bench.read("../seen") and OLD in bench.read("../seen")
    assert server.key not in server.heard() and OLD not in server.heard()


async def test_model_keys_do_not_reach_ripgrep(bench, server, tmp_path, monkeypatch):
    stand_in = tmp_path / "rg"
    stand_in.write_text(f"#!/bin/sh\nset > {tmp_path}/seen; exit 2")
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    bench.write("a.txt", "a\n")
    await bench.open()

    assert (await outcome(bench, call("search", pattern="a"))).text == "a.txt:1:a"
    assert server.key not in bench.read("../seen")


async def test_a_conflict_in_a_secret_file_is_handed_over_without_its_lines(bench, server):
    bench.write(".env", "PIN=0\n")
    await bench.open()
    await bench.model_does(edit(".env", "PIN=0", "PIN=1"))
    bench.write(".env", "PIN=x9q\n")

    await bench.project.requests.hand_over(bench.chat, await bench.project.plan(Undo()))
    server.script(say("I cannot see it."))
    await bench.advance()

    assert "overlaps" in server.heard() and "x9q" not in server.heard()
