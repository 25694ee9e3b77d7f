"""The servers that Backtrail knows, best first, and the person's changes to that list."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec.structs import replace

from backtrail.protocol.value import Value
from backtrail.settings.servers import ServerSetting


class Kind(Value, frozen=True):
    name: str
    command: tuple[str, ...]
    languages: dict[str, str]  # the protocol's name for each extension
    needs_trust: bool = True  # it may run the project's interpreter, build scripts or plugins
    options: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    variables: dict[str, str] = {}  # "{cache}" stands for a folder outside the project
    # The project has configured it if it has one of these files, or a `[tool.NAME]` of these.
    markers: tuple[str, ...] = ()
    tables: tuple[str, ...] = ()
    only_if_configured: bool = False
    advice: bool | None = None  # None: where the project has not configured it
    syntax: str = "(?!)"  # matches "CODE: message" of an error that no configuration would excuse
    groundless: str = "(?!)"  # likewise, of one that says only that it lacks a configuration
    names_configuration: bool = False  # it can be asked which configuration holds a file
    # Ignored, so no step tells of them. When one changes, the server starts afresh.
    dependencies: tuple[str, ...] = ()
    diagnostics: Literal["as advertised", "pull", "tsserver"] = "as advertised"
    reports_loading: bool = False  # it answers "no errors" until it has said that it is ready
    sees_only_open_files: bool = False
    # The changes that it takes in before it next answers. Where opening a changed file is not
    # enough, it starts afresh.
    follows: Literal["all files", "open files", "nothing"] = "all files"


_PYTHON = {".py": "python", ".pyi": "python"}
_SITE_PACKAGES = tuple(
    f"{folder}/{inner}/site-packages" for folder in (".venv", "venv") for inner in ("lib/*", "Lib")
)
_BASEDPYRIGHT = Kind(
    "basedpyright",
    ("basedpyright-langserver", "--stdio"),
    _PYTHON,
    # Otherwise it rewrites the project's baseline file as errors are fixed.
    settings={"basedpyright": {"analysis": {"baselineMode": "discard"}}},
    markers=("pyrightconfig.json",),
    tables=("basedpyright", "pyright"),
    only_if_configured=True,
    dependencies=_SITE_PACKAGES,
    diagnostics="pull",
)
_NO_TYPE_DOWNLOADS = {
    "disableAutomaticTypeAcquisition": True,
    "tsserver": {"automaticTypeAcquisition": {"enabled": False}},
}
_TYPESCRIPT = Kind(
    "typescript",
    ("tsc", "--lsp", "--stdio"),
    dict.fromkeys((".ts", ".mts", ".cts"), "typescript")
    | dict.fromkeys((".js", ".mjs", ".cjs"), "javascript")
    | {".tsx": "typescriptreact", ".jsx": "javascriptreact"},
    needs_trust=False,
    settings=dict.fromkeys(("js/ts", "typescript", "javascript"), _NO_TYPE_DOWNLOADS),
    variables={"npm_config_offline": "true"},
    markers=("tsconfig.json", "jsconfig.json"),
    syntax=r"TS1(0\d|1[0-8])\d:",  # higher numbers depend on the compiler's options
    groundless=r"TS25(8[0-2]|9[1-3]):",  # "Do you need to install type definitions for…"
    names_configuration=True,
    dependencies=("node_modules", "node_modules/@types"),
)
_DATABASES = ("compile_commands.json", "build/compile_commands.json", "compile_flags.txt")

BUILT_IN = (
    _BASEDPYRIGHT,
    replace(
        _BASEDPYRIGHT,
        name="pyright",
        command=("pyright-langserver", "--stdio"),
        settings={},
        # Its Python wrapper would look online for a newer version.
        variables={"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1", "npm_config_offline": "true"},
        tables=("pyright",),
    ),
    Kind(
        "pyrefly",
        ("pyrefly", "lsp"),
        _PYTHON,
        markers=("pyrefly.toml",),
        tables=("pyrefly",),
        only_if_configured=True,
        dependencies=_SITE_PACKAGES,
        diagnostics="pull",
        follows="nothing",
    ),
    Kind(
        "ty",
        ("ty", "server"),
        _PYTHON,
        needs_trust=False,
        options={"untrustedWorkspace": True},
        markers=("ty.toml",),
        tables=("ty",),
        syntax=r"invalid-syntax: (?!.*Python 3\.\d)",  # the version may be only its guess
        dependencies=_SITE_PACKAGES,
    ),
    _TYPESCRIPT,
    replace(
        _TYPESCRIPT,
        name="typescript-language-server",
        command=("typescript-language-server", "--stdio"),
        needs_trust=True,
        # The syntax server would answer, from one file alone, while the project loads.
        options={
            "disableAutomaticTypingAcquisition": True,
            "tsserver": {"useSyntaxServer": "never"},
        },
        names_configuration=False,
        diagnostics="tsserver",
        follows="open files",
    ),
    Kind(
        "clangd",
        # Its background index would be written into the project.
        ("clangd", "--background-index=false", "--pch-storage=memory", "--use-dirty-headers"),
        dict.fromkeys((".c", ".h"), "c")
        | dict.fromkeys((".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"), "cpp"),
        needs_trust=False,
        markers=_DATABASES,
        dependencies=_DATABASES,
        sees_only_open_files=True,
    ),
    Kind(
        "gopls",
        ("gopls",),
        {".go": "go"},
        options={"pullDiagnostics": True},
        variables={"GOPROXY": "off", "GOTOOLCHAIN": "local"},
        markers=("go.mod", "go.work"),
    ),
    Kind(
        "rust-analyzer",
        ("rust-analyzer",),
        {".rs": "rust"},
        # `--locked` keeps Cargo from writing a lock file.
        options={"checkOnSave": False, "cargo": {"extraArgs": ["--locked"]}},
        variables={
            "CARGO_NET_OFFLINE": "true",
            "CARGO_TARGET_DIR": "{cache}",
            "RUSTUP_AUTO_INSTALL": "0",
        },
        markers=("Cargo.toml",),
        reports_loading=True,
        follows="open files",
    ),
)


def kinds(configured: Mapping[str, ServerSetting]) -> list[Kind]:
    """The person's own servers come first, so that they replace ours for their extensions."""
    known = {kind.name: kind for kind in BUILT_IN}
    added = [Kind(name, (name,), {}, advice=False) for name in configured if name not in known]
    settings = ((kind, configured.get(kind.name, ServerSetting())) for kind in (*added, *BUILT_IN))
    return [_adjusted(kind, setting) for kind, setting in settings if setting.enabled]


def _adjusted(kind: Kind, setting: ServerSetting) -> Kind:
    extensions = ["." + each.lstrip(".").lower() for each in setting.extensions] or kind.languages
    return replace(
        kind,
        command=setting.command or kind.command,
        languages={e: setting.language or kind.languages.get(e, e[1:]) for e in extensions},
        options=kind.options | setting.options,
        settings=kind.settings | setting.settings,
        needs_trust=kind.needs_trust if setting.needs_trust is None else setting.needs_trust,
        advice=kind.advice if setting.advice is None else setting.advice,
    )
