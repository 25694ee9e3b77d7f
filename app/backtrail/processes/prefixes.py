"""The beginning of a command, as "always allow" remembers it."""

import re
import shlex
from pathlib import Path

from backtrail.processes import shells
from backtrail.processes.programs import find_program

# Words, with quotes in which nothing is substituted. Anything else is more than one simple command.
_SIMPLE = re.compile(r"""(?:[^;&|<>()`$\\'"{}#!\n\r\0]|'[^'\0]*'|"[^"`$\\\0]*"|\\[^\n\r\0])*""")
# A .cmd shim reads its arguments a second time, so these are refused even within quotes.
_SPECIAL_TO_CMD = re.compile(r'[&|<>^%()!\n\r\0]|\\"|""')
_CMD_WORD = re.compile(r'(?:[^ \t"]|"[^"]*")+')
_CMD_PROGRAM = re.compile(r"(?:[A-Za-z]:)?[\w.\\+-]+")  # `cmd/c` would be `cmd /c`
_NAME = re.compile(r"[A-Za-z_][\w:.-]*")
_PROGRAM = re.compile(r"[\w./+-]+")
_SCRIPT = re.compile(r"[\w./][\w./\\-]*\.\w+")
_LONGEST, _MOST_RUNNERS = 50_000, 8  # past these, the person is asked each time
# They run whatever they are given.
_WRAPPERS = {
    *("sudo", "doas", "su", "pkexec", "env", "xargs", "eval", "exec", "command", "builtin", "."),
    *("source", "time", "timeout", "nice", "ionice", "nohup", "setsid", "stdbuf", "watch", "find"),
    *("ssh", "chroot", "unshare", "nsenter", "bwrap", "strace", "ltrace", "gdb", "lldb", "flock"),
    *("parallel", "busybox", "script", "awk", "gawk", "mawk", "sed", "xvfb-run", "taskset", "trap"),
    *("cmd", "powershell", "pwsh", "osascript", "coproc", "start", "call", "wsl", "tmux", "screen"),
    *("valgrind", "perf", "hyperfine", "cross-env", "dotenv", "direnv", "nix-shell", "open"),
    *("if", "for", "forfiles", "runas", "wscript", "cscript", "mshta", "rundll32", "conhost", "wt"),
    *("explorer", "schtasks", "wmic", "arch", "xcrun", "caffeinate", "launchctl"),
    *("timeit", "pdb", "runpy", "cprofile", "profile", "trace"),  # after `python -m`
}
_INTERPRETER = re.compile(
    r"(pythonw?|pypy|pyw?|node|nodejs|tsx|ts-node|ruby|perl|php|lua|luajit|julia|rscript|java"
    r"|(ba|z|da|k|fi|c|tc|a)?sh)[\d.]*"
)
_WITH_SUBCOMMANDS = {
    *("git", "gh", "npm", "pnpm", "yarn", "bun", "deno", "cargo", "rustup", "go", "uv", "pip"),
    *("pip3", "poetry", "pdm", "hatch", "pipenv", "pipx", "pixi", "conda", "bundle", "gem", "rake"),
    *("rails", "docker", "podman", "kubectl", "helm", "terraform", "dotnet", "mvn", "mvnw", "mix"),
    *("gradle", "gradlew", "composer", "swift", "zig", "dart", "flutter", "brew", "apt", "apt-get"),
    *("systemctl", "aws", "gcloud", "az", "just", "task", "bazel", "mise", "nix"),
}
# The words after these are a command of their own.
_RUNNERS = {
    *("npx", "bunx", "pnpx", "uvx", "uv run", "uv tool run", "poetry run", "pdm run", "hatch run"),
    *("pipenv run", "pipx run", "pixi run", "conda run", "bundle exec", "npm exec", "npm x"),
    *("pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx", "bun x", "mise exec", "coverage run"),
}
# One more word says what these do.
_GROUPS = {
    *("npm run", "npm run-script", "pnpm run", "yarn run", "bun run", "deno task", "uv pip"),
    *("uv tool", "go mod", "go tool", "docker compose", "git stash", "git remote", "git submodule"),
    *("git bisect", "gh pr", "gh issue", "gh repo", "gh run", "gh release"),
}
_OPEN_ENDED = {
    *("docker run", "docker exec", "podman run", "podman exec", "kubectl exec", "deno eval"),
    *("deno run", "git config", "git submodule foreach", "git bisect run", "rustup run", "nix run"),
    *("docker compose run", "docker compose exec", "yarn node", "bun exec", "nix shell"),
}


def prefix_of(command: str) -> str | None:
    """None if it is not one simple command, or if its prefix would allow anything at all."""
    prefix = _prefix(_words(command))
    return shells.quoted(prefix) if prefix else None


def starts_with(command: str, prefix: str) -> bool:
    """Whether it is one simple command whose words begin with those of `prefix`."""
    wanted = _words(prefix)
    return bool(wanted) and _words(command)[: len(wanted)] == wanted


def is_shadowed(command: str, folder: Path) -> bool:
    """Whether cmd.exe, which looks in `folder` before PATH, would run a file such as `git.bat`."""
    program = "".join(_words(command)[:1])
    return shells.IS_CMD and "\\" not in program and bool(find_program(program, [str(folder)]))


def _words(command: str) -> list[str]:
    """No words, unless it is one simple command."""
    if len(command := command.strip()) > _LONGEST:
        return []
    words = []
    if not shells.IS_CMD:
        words = shlex.split(command) if _SIMPLE.fullmatch(command) else []
    elif not _SPECIAL_TO_CMD.search(command) and command.count('"') % 2 == 0:
        words = [word.replace('"', "") for word in _CMD_WORD.findall(command)]
    return words if words and _is_program(words[0]) else []


def _is_program(word: str) -> bool:
    return bool((_CMD_PROGRAM if shells.IS_CMD else _PROGRAM).fullmatch(word))


def _prefix(words: list[str], runners: int = 0) -> list[str] | None:
    if not words or not _is_program(words[0]) or words[0].startswith("-"):
        return None
    program = re.sub(r"^.*[/\\:]|\.(exe|com|cmd|bat)$", "", words[0].lower())
    if program in _WRAPPERS:
        return None
    if _INTERPRETER.fullmatch(program):
        if words[1:2] == ["-m"] and program.startswith("py"):
            return _followed(words, 2, runners)
        return words[:2] if words[1:] and _SCRIPT.fullmatch(words[1]) else None
    for size in (3, 2, 1):
        if len(words) >= size and " ".join([program, *words[1:size]]) in _RUNNERS:
            return _followed(words, size, runners)
    size = 1
    if program in _WITH_SUBCOMMANDS:
        size = 3 if " ".join([program, *words[1:2]]) in _GROUPS else 2
    named = len(words) >= size and all(map(_NAME.fullmatch, words[1:size]))
    is_open_ended = " ".join([program, *words[1:size]]) in _OPEN_ENDED
    return words[:size] if named and not is_open_ended else None


def _followed(words: list[str], size: int, runners: int) -> list[str] | None:
    """The first `size` words, and the prefix of the command that follows them."""
    inner = _prefix(words[size:], runners + 1) if runners < _MOST_RUNNERS else None
    return words[:size] + inner if inner else None
