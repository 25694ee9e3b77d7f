"""Ordinary work, with each tool offline."""

import json
import shutil
import sys

import pytest


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"{tool} is not installed")


async def test_pytest(place, confined):
    place.write({"test_a.py": "def test_a(tmp_path): (tmp_path / 'a').touch()"})

    output = await place.says("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q", confined())

    assert "1 passed" in output and "warning" not in output


@needs("npm")
async def test_npm(place, confined):
    place.write({"package.json": json.dumps({"scripts": {"test": "node -p 6*7"}})})

    output = await place.says("npm --offline --no-update-notifier test", confined())

    assert output.endswith("42")


@needs("uv")
async def test_uv(place, confined):
    place.write({"pyproject.toml": "[project]\nname = 'a'\nversion = '1'\n"})
    await place.says(f"uv sync --offline --python {sys.executable}", None)

    assert await place.says("uv run -q --offline python -c 'print(6 * 7)'", confined()) == "42"


@needs("cargo")
async def test_cargo_carries_no_result_into_or_out_of_a_trial(place, confined, overlay):
    manifest = "[package]\nname = 'a'\nversion = '1.0.0'\nedition = '2021'\n"
    source = "#[test] fn sum() { assert_eq!(1 + 1, 2) }"
    place.write({"Cargo.toml": manifest, "src/lib.rs": source})
    test = "cargo test --offline --lib -j1"

    await place.says(test, confined())
    with overlay({"src/lib.rs": (source.replace("2", "3").encode(), 0o644)}) as trial:
        assert "1 failed" in await place.refusal(test, trial)
    assert "1 passed" in await place.says(test, confined())


@needs("go")
async def test_go(place, confined):
    # It imports nothing, because compiling the standard library takes many seconds.
    place.write({"go.mod": "module a\ngo 1.20", "a.go": "package main\nfunc main() {}"})

    assert await place.says("GOPROXY=off go list -f '{{.Name}}' .", confined()) == "main"
