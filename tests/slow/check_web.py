"""`backtrail serve` as a real process, with headless Chromium on its page."""

import asyncio
import json
import os
import socket
import sys
from contextlib import closing
from pathlib import Path
from threading import Event

import aiohttp
import pytest
from playwright.sync_api import expect

from backtrail.protocol.checks import Check, CheckRun
from backtrail.settings.paths import home
from support.chats import offer, read, write
from support.cli import Shell
from support.harness import edit, run, until
from support.server_docs import examples
from support.strict_server import say, status
from support.timeline_bench import in_closed_store
from support.web import Served, Tunnel, chromium

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=20_000)


@pytest.fixture
def shell(tmp_path, server):
    with closing(Shell(tmp_path.resolve() / "shop", server)) as shell:
        shell.write("price.txt", "old\n")
        yield shell


@pytest.fixture
def page():
    """A script's error, a dialog or a breach of the policy fails the test."""
    faults = []
    # One for each test: Playwright's event loop must not be running in other modules' tests.
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
        yield page
    assert not faults


def visit(page, address):
    page.goto(address)
    expect(page.locator("#model")).not_to_be_empty()


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def send(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")


@pytest.mark.parametrize("role", ["owner", "joined"])
def test_the_main_job(shell, server, page, role):
    shell("checks", "--add", "grep -q good price.txt")
    if role == "joined":
        owner = Served(shell)
    served = Served(shell, "--model", shell.model)
    options = ("Bad", ("price.txt", "old", "bad")), (MARKUP, ("price.txt", "old", "good"))
    server.script(
        say("Looking.", run("echo $((6 * 7)); env; cat /proc/$PPID/cmdline")),
        say(read("price.txt"), write(f"{MARKUP}.txt", f"--- {MARKUP}\n")),
        say(offer(*options)),
        say(f"Done {MARKUP} `<b>` [x](javascript:alert(1))\n\n```js\nlet a = '{MARKUP}'\n```"),
    )
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    visit(page, served.address)
    send(page, f"Fix {MARKUP}")

    expect(page.get_by_role("group", name="Approval")).to_contain_text("with your permissions")
    press(page, "Approve")
    press(page, "Try the options")  # there is no sandbox
    cards, review = page.locator(".card"), page.locator("#review")
    expect(cards.locator(".verdict")).to_contain_text(["Fails", "Passes"])
    expect(cards.last.locator(".added")).to_contain_text("good")
    page.locator("summary", has_text="echo").click()
    expect(page.locator("details[open] pre")).to_contain_text("42")
    press(cards.last, "Choose")

    expect(page.locator("#entries .prose").last).to_contain_text(f"Done {MARKUP} <b>")
    expect(page.locator("#entries .block pre")).to_have_text(f"let a = '{MARKUP}'")
    expect(page.locator("summary").last).to_contain_text("passed")
    assert shell.read("price.txt") == "good\n"
    page.locator(".step", has_text=f"{MARKUP}.txt").click()
    expect(review.locator(".file strong")).to_have_text(f"{MARKUP}.txt")
    expect(review.locator(".added .text")).to_have_text(f"--- {MARKUP}")
    expect(page.locator("#chats")).to_contain_text(MARKUP)
    page.keyboard.press("ArrowDown")
    expect(review.locator(".code .text")).to_have_text(["old", "good"])

    press(review, "Undo")
    expect(review).to_contain_text("Nothing is written")
    assert shell.read("price.txt") == "good\n"
    press(review, "Apply")
    expect(page.locator(".step.undone")).to_have_count(1)
    assert shell.read("price.txt") == "old\n"
    expect(page.locator("img, b, a")).to_have_count(0)
    assert served.token not in json.dumps([page.url, asked, server.requests])
    assert all(url.startswith(served.base) for url in asked) and not page.context.cookies()

    if role == "joined":
        owner.stop()  # and the folder passes to the page's server
    press(page, "Redo")
    press(review, "Apply")
    expect(review.locator(".heading")).to_contain_text("Step")
    assert shell.read("price.txt") == "good\n"
    served.stop()


def test_work_outlives_the_tunnel_and_can_be_steered_and_stopped(shell, server, page):
    served = Served(shell, "--model", shell.model)
    first, second, never, ended = (Event() for _ in range(4))
    server.script(
        say("First half, and the rest.", hold=first),
        lambda _: ended.set() or say("Steered."),
        say("Before the reload, and after.", hold=second),
        say("Never finished at all.", hold=never),
        status(400, "Not today"),
        say("Continued."),
    )
    talk = page.locator("#talk")
    with Tunnel(served.port) as tunnel:
        visit(page, f"http://localhost:{tunnel.server_address[1]}/#token={served.token}")
        send(page, "Begin")
        expect(page.locator("#live")).to_contain_text("First half")
        expect(page.locator("#stop")).to_be_visible()
        send(page, "Also this")
        expect(page.locator(".queued")).to_contain_text("Also this")
        tunnel.cut()
        expect(page.locator("#connection")).to_have_text("Reconnecting…")
        first.set()
        assert ended.wait(20) and "Also this" in server.heard()
        tunnel.is_up = True
        expect(talk.locator(".prose")).to_have_text(["First half, and the rest.", "Steered."])
        expect(page.locator("#stop")).to_be_hidden()

        send(page, "Again")
        expect(talk).to_contain_text("Before the")
        page.reload()
        expect(page.locator("#stop")).to_be_visible()
        second.set()
        expect(talk).to_contain_text("Before the reload, and after.")
        expect(page.locator("#stop")).to_be_hidden()

        send(page, "Once more")
        expect(talk).to_contain_text("Never")
        press(page, "Stop")
        press(page, "Continue")
        expect(page.locator("#failure")).to_contain_text("Not today")
        press(page, "Continue")
        expect(talk.locator(".prose").last).to_have_text("Continued.")
    never.set()
    served.stop()


def test_steering_that_was_not_taken_is_in_one_place(shell, server, page):
    served, never = Served(shell, "--model", shell.model), Event()
    server.script(say("Never finished at all.", hold=never))
    box, queued = page.get_by_label("Message", exact=True), page.locator(".queued span")
    visit(page, served.address)
    send(page, "Begin")
    expect(page.locator("#stop")).to_be_visible()
    send(page, "Before the reload")
    expect(queued).to_have_count(1)
    page.reload()
    expect(queued).to_have_count(1)
    send(page, "After it")
    expect(queued).to_have_count(2)

    press(page, "Stop")
    expect(box).to_have_value("After it")
    expect(queued).to_have_text(["Before the reload"])
    press(page, "Take back")
    expect(box).to_have_value("Before the reload\n\nAfter it")
    never.set()
    served.stop()
    assert not in_closed_store("SELECT value FROM meta WHERE key LIKE 'waiting %'")


def test_an_error_while_the_page_was_away_is_shown(shell, server, page):
    served = Served(shell, "--model", shell.model)
    server.script(status(400, "Not today"), say("Continued."))
    chat = served.call("say", text="Begin")
    assert served.request("/api/advance", json.dumps({"chat": chat}).encode())[0] == 502
    visit(page, served.address)
    expect(page.get_by_role("alert")).to_contain_text("Not today")
    press(page, "Continue")
    expect(page.locator("#entries")).to_contain_text("Continued.")
    expect(page.locator("#failure")).to_be_empty()
    served.stop()


def test_cost_follows_what_is_new_or_in_view(shell, page):
    served, heard = Served(shell), []
    page.on("websocket", lambda link: link.on("framereceived", lambda text: heard.append(text)))
    visit(page, served.address)
    for name, text in ("big", "x" * 100_000 + "\n" * 20_000), ("second", "x"), ("third", "x"):
        heard.clear()
        shell.write(name, text)
        expect(page.locator(".step").last).to_contain_text(name)
    assert "third" in "".join(heard) and "big" not in "".join(heard)

    page.locator(".step", has_text="big").click()
    lines = page.locator("#shown .code")
    expect(lines).to_have_count(599)
    assert len(lines.first.text_content()) < 3_000
    press(page, "Show 98,000 more characters")
    expect(lines.first.locator(".text")).to_have_text("x" * 100_000)
    page.locator("#shown").evaluate("box => box.scrollTop = box.scrollHeight")
    expect(lines).to_have_count(1199)
    served.stop()


def test_a_sandboxed_command_with_the_network_has_no_token(shell, server, sandboxed):
    with (shell.root / "nohup.out").open("w") as output:
        assert "nohup.out" in shell("serve", stdout=output, status=1).stderr
    assert not shell.read("nohup.out")

    served = Served(shell, "--model", shell.model)
    (home() / "serve.log").write_text(served.address)  # where the manual says to keep it
    command = (
        f"env; cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ {home()}/serve.log; "
        f"curl -s --noproxy '*' -d {{}} {served.base}/api/log"
    )
    server.script(say(run(command, access=["network"])), say("Done."))
    chat = served.call("say", text="Look")
    served.call("approve", question=served.call("advance", chat=chat)["question"], approved=True)
    served.call("advance", chat=chat)
    assert "The token is missing" in server.heard()
    assert served.token not in server.heard()
    served.stop()


def test_other_doors_paging_and_a_conflict_on_a_phone(shell, server, page):
    served = Served(shell, "--model", shell.model)
    page.set_viewport_size({"width": 360, "height": 700})
    visit(page, served.address)
    many = [write(f"{number}.txt", "x\n") for number in range(110)]
    server.script(say(read("price.txt"), *many, edit("price.txt", "old", "new")), say("All done."))
    shell("run", "From the terminal", "--model", shell.model)
    expect(page.locator("#entries")).to_contain_text("All done.")
    shell.write("price.txt", "mine\n")
    served.call("catch_up")

    page.reload()
    press(page, "Earlier messages")
    expect(page.locator(".said")).to_have_text("From the terminal")
    expect(page.locator(".row .mark.good")).to_have_count(112)
    press(page, "Timeline")
    expect(page.locator(".step")).to_have_count(50)
    press(page, "Earlier steps")
    expect(page.locator(".step")).to_have_count(100)

    press(page, "Undo the last step")
    expect(page.locator(".conflict pre")).to_have_text(["mine", "old"])
    expect(page.get_by_role("button", name="Apply")).to_be_disabled()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    press(page, "Take the plan's")
    expect(page.locator(".conflict")).to_have_count(0)
    press(page, "Apply")
    expect(page.locator(".heading")).to_contain_text("Step")
    assert shell.read("price.txt") == "old\n"

    page.goto(f"{served.base}/#token=wrong")
    expect(page.get_by_text("This page needs its token")).to_be_visible()
    served.stop()


def test_trials_start_in_a_sandbox_and_an_option_can_be_switched(shell, server, page, sandboxed):
    shell.write("Makefile", "test:\n\tgrep -q good price.txt\n")
    served = Served(shell, "--model", shell.model)
    options = ("Bad", ("price.txt", "old", "bad")), ("Good", ("price.txt", "old", "good"))
    waits = run("echo begun; until test -e go; do sleep 0.02; done; touch made")
    server.script(say(waits), say(read("price.txt")), say(offer(*options)), say("Done."))
    visit(page, served.address)
    press(page, "Use these")
    expect(page.locator(".banner")).to_have_count(0)
    send(page, "Fix it")
    expect(page.locator("details[open] pre")).to_have_text("begun")  # while it runs
    shell.write("go", "")

    cards = page.locator(".card")
    expect(cards.locator(".verdict")).to_contain_text(["Fails", "Passes"])
    press(cards.last, "Choose")
    expect(page.locator("summary").last).to_contain_text("passed")
    expect(page.locator("#stop")).to_be_hidden()
    press(cards.first, "Switch to this")
    press(page, "Apply")
    expect(page.locator(".card.chosen")).to_contain_text("Bad")
    assert shell.read("price.txt") == "bad\n"
    served.stop()


def test_a_test_that_fails_without_the_fix_is_no_failure():
    failed = CheckRun(Check("pytest"), "failed", before="passed")
    assert failed.judged("without the fix") == ("fails, as it should", True)
    assert [failed.judged(when)[1] for when in ("before", "after")] == [None, False]


def test_a_plan_waits_for_its_confirmation(shell, server, page):
    shell.commit_all()
    shell(*shell.task(write("new.txt", "x\n")))
    shell.git("checkout", "-qb", "other")
    served = Served(shell, "--model", shell.model)
    visit(page, served.address)
    press(page, "Undo the last step")
    expect(page.locator("label.notice")).to_contain_text("main")
    expect(page.get_by_role("button", name="Apply")).to_be_disabled()
    page.get_by_role("checkbox").check()
    press(page, "Apply")
    expect(page.locator(".step.undone")).to_have_count(1)
    assert not shell.exists("new.txt")
    served.stop()


async def test_a_request_outlives_its_connection_and_a_call_can_be_cancelled(shell, server):
    served, held, never = Served(shell, "--model", shell.model), Event(), Event()
    server.script(say("Slow words.", hold=held), say("No end.", hold=never))
    chat = served.call("say", text="Begin")
    async with aiohttp.ClientSession(served.base, headers=served.headers) as session:
        asking = asyncio.ensure_future(session.post("/api/advance", json={"chat": chat}))
        await until(lambda: server.requests)
        asking.cancel()
        await asyncio.wait([asking])
        assert served.call("report", chat=chat)["status"] == "working"
        held.set()
        await until(lambda: served.call("report", chat=chat)["status"] == "done")

        served.call("say", text="Again", chat=chat)
        async with session.ws_connect("/api/socket") as link:
            await link.send_json({"id": 1, "command": "advance", "arguments": {"chat": chat}})
            await until(lambda: len(server.requests) == 2)
            await link.send_json({"id": 1, "cancel": True})
            while "id" not in (heard := await link.receive_json()):
                pass
    assert heard["error"]["kind"] == "Stopped"
    assert served.call("report", chat=chat)["status"] == "unfinished"
    never.set()
    served.stop()


def test_refusals_of_the_real_server(shell):
    served = Served(shell)
    for headers, body, wanted in [
        ({}, b"{}", 401),
        (served.headers | {"Host": "evil.example"}, b"{}", 403),
        (served.headers | {"Origin": "http://evil.example"}, b"{}", 403),
        (served.headers, bytes(9 << 20), 413),
    ]:
        assert served.request("/api/log", body, headers)[0] == wanted
    with socket.create_connection(("127.0.0.1", served.port)) as raw:  # it must not be logged
        raw.sendall(f"GET /api HTTP/1.1\r\nAuthorization Bearer {served.token}\r\n\r\n".encode())
        assert b" 400 " in raw.recv(100)
    assert "--port" in shell("serve", "--port", served.port, status=1).stderr
    assert "65535" in shell("serve", "--port", 70_000, status=2).stderr
    served.stop()


def test_the_manuals_examples(shell, server, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    over_http, over_websocket, over_socket = examples()
    turn = say(write("hello.txt", "Hello\n")), say("Greeted.")
    server.script(*turn, *turn)

    said = shell("-ec", over_http, program=["bash"]).stdout
    assert '"status":"done"' in said and '"kind":"undo"' in said and not shell.exists("hello.txt")
    assert shell("-c", over_websocket, program=[sys.executable]).stdout == "Greeted.\ndone\n"
    served = Served(shell)
    assert "hello.txt" in shell("-c", over_socket, program=[sys.executable]).stdout
    served.stop()
