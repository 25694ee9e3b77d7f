"""checks, fix, write-tests and --check."""

from support.harness import edit
from support.strict_server import call, say


def test_a_failing_check_goes_back_and_decides_the_status(shell, server):
    server.script(say(edit("a.txt", "line 1\n", "bad\n")), say("Done."), say("I give up."))
    words = "--model", shell.model, "--check", "! grep bad a.txt"
    ended = shell.json("run", "Go", *words, status=1)
    assert (ended["status"], ended["checks"][0]["verdict"]) == ("failed", "failed")

    server.script(say(edit("a.txt", "bad\n", "good\n")), say("Done."))
    assert "Checked: ! grep bad a.txt: passed" in shell("resume", "Again", *words).stderr


def test_detected_checks_run_only_once_confirmed(shell, server):
    shell.write("Makefile", "test:\n\ttouch ran\n")
    assert "checks --confirm" in shell(*shell.task(edit("a.txt", "line 1\n", "one\n"))).stderr
    assert "make test" in shell("fix", status=3).stderr
    assert not shell.exists("ran")

    assert shell.json("checks", "--confirm")["checks"] == [{"command": "make test"}]
    assert shell.json("checks")["confirmed"]


def test_checks_are_added_removed_and_run(shell):
    shell.write("web/page.txt", "")
    shell("checks", "--add", "false")
    shell("checks", "--add", "test -f page.txt", "--folder", "web", "--covers", "web")
    verdicts = [run["verdict"] for run in shell.json("checks", "--run", status=1)]
    assert verdicts == ["failed", "passed"]
    assert shell("checks", "--remove", 1, "--run").stdout == "web: test -f page.txt: passed\n"
    assert "no number 5" in shell("checks", "--remove", 5, status=2).stderr
    assert "not a folder" in shell("checks", "--add", "true", "--folder", "gone", status=1).stderr


def test_fix_ends_green(shell, server):
    server.script(say(edit("a.txt", "line 1\n", "fixed\n")), say("Mended."))
    check = "grep -q fixed a.txt || { echo 'a.txt:1:1: error: not fixed'; exit 1; }"
    assert "Every check passes" in shell("fix", "--check", check, "--model", shell.model).stderr
    assert "not fixed" in server.heard(0)


def test_write_tests_for_a_step_runs_them_without_it(shell, server):
    shell(*shell.task(edit("a.txt", "line 1\n", "fixed\n")))
    server.script(
        say(call("write_file", path="test.sh", content="grep -q fixed a.txt")), say("Done.")
    )
    words = "--check", "test ! -f test.sh || sh test.sh", "--model", shell.model
    said = shell("write-tests", "--step", 1, *words).stderr
    assert "Checked without the fix" in said and said.rstrip().endswith("failed")
    assert "fixed" in shell.read("a.txt")
