"""Which checks and formatters a project's files suggest."""

import json

import pytest

from backtrail.agent.checks.narrowing import narrow
from backtrail.protocol.checks import Check

VENV = {".venv/pyvenv.cfg": ""}


def package(**scripts):
    return json.dumps({"scripts": scripts})


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"README.md": ""}, []),
        (
            {**VENV, "pytest.ini": "", "tests/test_a.py": ""},
            ["python -m pytest -q --continue-on-collection-errors"],
        ),
        ({**VENV, "tests/test_a.py": ""}, ["python -m unittest discover -s tests"]),
        (
            {**VENV, ".venv/bin/pytest": "", "test_a.py": ""},
            ["python -m pytest -q --continue-on-collection-errors"],
        ),
        (
            {"pyproject.toml": "[tool.pytest.ini_options]\n", "src/a.py": ""},
            ["python3 -m pytest -q --continue-on-collection-errors -o pythonpath=src"],
        ),
        (
            {"pyproject.toml": "[tool.ruff]\n[tool.ruff.format]\n[tool.mypy]\n", "uv.lock": ""},
            [
                "uv run ruff check --no-fix",
                "uv run mypy --no-pretty .",
                "uv run ruff format --force-exclude --stdin-filename {file}",
            ],
        ),
        ({**VENV, "manage.py": ""}, ["python manage.py test --noinput"]),
        ({"package.json": package(test='echo "Error: no test specified"')}, []),
        ({"package.json": "{broken"}, []),
        (
            {
                "package.json": package(lint="eslint . && npm run types", types="tsc --noEmit"),
                "tsconfig.json": "{}",
                "biome.json": "{}",
                "node_modules/.bin/tsc": "",
                "harness/package.json": package(),
                "harness/tsconfig.json": "{}",
            },
            ["npm run lint"],
        ),
        (
            {
                "package.json": "\ufeff" + package(test="jest", lint="eslint --fix"),
                ".prettierrc": "",
            },
            ["npm run test", "prettier --stdin-filepath {file}"],
        ),
        (
            {
                "package.json": package(test="pnpm -r test"),
                "pnpm-lock.yaml": "",
                "pnpm-workspace.yaml": "",
                "packages/ui/package.json": package(test="vitest"),
                "packages/ui/tsconfig.json": "",
                "node_modules/.bin/tsc": "",
                "node_modules/dep/package.json": package(test="never"),
                "examples/demo/package.json": package(test="never"),
            },
            ["packages/ui: tsc --noEmit", "packages/ui: pnpm run test"],
        ),
        (
            {"Cargo.toml": "[workspace]", "a/Cargo.toml": "", "api/go.mod": ""},
            ["cargo test --workspace", "api: go test ./...", "rustfmt --edition 2021", "gofmt"],
        ),
        (
            {"package.json": package(test="vitest"), "ui/package.json": package(test="jest")},
            ["npm run test", "ui: npm run test"],
        ),
        (
            {
                "package.json": package(),
                "tsconfig.json": '{"references": []}',
                "node_modules/.bin/tsc": "",
            },
            ["tsc -b"],
        ),
        ({"Makefile": "all:\n\ttrue\ncheck: all\n"}, ["make check"]),
    ],
)
async def test_detection(bench, files, expected):
    for path, content in files.items():
        bench.write(path, content)
    await bench.open()
    found = await bench.project.checks.detect()
    assert [*map(str, found.checks), *(each.command for each in found.formatters)] == expected
    assert not bench.project.checks.is_confirmed


@pytest.mark.parametrize(
    ("command", "changed", "expected"),
    [
        (
            "pytest -k tests tests",
            "shop/cart.py",
            "pytest -k tests tests/test_cart.py tests/test_pay.py",
        ),
        ("python manage.py test", "shop/tax.py", "python manage.py test tests.test_pay"),
        ("npm run test", "a b.js", "npm run test -- --passWithNoTests --findRelatedTests 'a b.js'"),
        ("go test ./...", "pay/pay.go", "go test ./pay"),
        ("pytest && mypy", "shop/cart.py", None),
        ("make test", "a.c", None),
    ],
)
async def test_narrowing(bench, command, changed, expected):
    bench.write("tests/test_cart.py", "")
    bench.write("tests/test_pay.py", "from shop import cart\nimport shop.tax\n")
    bench.write("tests/test_other.py", "import shop.taxi\n")
    bench.write("package.json", package(test="jest"))
    bench.write("pay/pay.go", "")
    await bench.open()
    part = narrow(Check(command), [changed], bench.project._timeline)
    assert (part and part.command) == expected
