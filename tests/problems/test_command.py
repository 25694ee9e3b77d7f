import json
import subprocess
import sys

import pytest

from backtrail.cli import piping, problems
from backtrail.cli.arguments import parse

OUTPUT = "café.c:3:7: error: no ‘x’\nFAILED test_a.py::test_b\n"
ROW = {"file": "café.c", "line": 3, "column": 7, "message": "no ‘x’", "kind": "", "test": ""}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out.txt").write_text(OUTPUT, encoding="utf-8")
    return lambda *words: (problems.run_command(parse(["problems", *words])), *capsys.readouterr())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_lists_the_problems_that_have_a_place(run, tmp_path, encoding):
    (tmp_path / "out.txt").write_text(OUTPUT * 2, encoding=encoding, newline="\r\n")

    status, out, _ = run("out.txt", "--json")

    assert (status, json.loads(out)) == (0, [ROW])


def test_text_lists_them_all(run):
    assert run("out.txt") == (0, "café.c:3:7: no ‘x’\nfailed  (test_a.py::test_b)\n", "")


def test_a_missing_file_keeps_its_line_and_the_rest_are_read(run):
    status, out, err = run("gone.txt", "out.txt", "--json")

    failure, rows = map(json.loads, out.splitlines())
    assert (status, rows) == (1, [ROW])
    assert "Cannot read gone.txt" in failure["error"] and failure["error"] in err


def test_too_much_is_refused(run, tmp_path, monkeypatch):
    monkeypatch.setattr(piping, "LARGEST_MB", 1)
    (tmp_path / "big.txt").write_bytes(b"x" * 1_000_001)

    status, _, err = run("big.txt")

    assert status == 1 and "larger than 1 MB" in err


def test_it_reads_standard_input_and_loads_no_project(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "backtrail", "problems", "-", "--json"]

    done = subprocess.run(command, input=OUTPUT.encode(), capture_output=True, cwd=tmp_path)

    assert json.loads(done.stdout) == [ROW]
    assert b"backtrail.problems" in done.stderr and b"backtrail.project" not in done.stderr
