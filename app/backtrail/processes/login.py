"""Finding the PATH of a terminal, for an app that was started from the desktop."""

import os
import re
import subprocess
import sys
import tempfile

_SCRIPT = "echo; echo backtrail-path; /usr/bin/env printenv PATH"
_ANSWER = re.compile(rb"backtrail-path\r?\n(.*)")
# All that a profile gets: API keys reach no child process.
_PASSED = ("HOME", "USER", "LOGNAME", "SHELL", "PATH", "LANG", "ZDOTDIR", "XDG_CONFIG_HOME")


def adopt_login_path(seconds: float = 3) -> str:
    """Put the login shell's PATH before ours. Returns a notice if that fails, else "". Blocks."""
    if sys.platform == "win32" or os.environ.get("TERM", "dumb") not in ("dumb", "linux", ""):
        return ""
    import pwd

    try:
        shell = os.environ.get("SHELL") or pwd.getpwuid(os.getuid()).pw_shell
        answer = _ANSWER.search(_ask(shell, seconds))
    except subprocess.TimeoutExpired:
        return (
            f"Your shell's profile did not finish in {seconds:g} s, so tools that it adds to PATH "
            "may not be found. Start Backtrail from a terminal to use them."
        )
    except (OSError, KeyError):
        return ""
    if answer:
        theirs = [each for each in os.fsdecode(answer[1]).split(os.pathsep) if os.path.isabs(each)]
        ours = os.environ.get("PATH", os.defpath).split(os.pathsep)
        os.environ["PATH"] = os.pathsep.join(dict.fromkeys([*theirs, *ours]))
    return ""


def _ask(shell: str, seconds: float) -> bytes:
    # A file, because an agent that the profile starts would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            [shell, "-l", "-i", "-c", _SCRIPT],  # interactive: version managers live in .zshrc
            env={name: os.environ[name] for name in _PASSED if name in os.environ},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            from backtrail.processes.trees import end_tree  # psutil is slow to import

            end_tree(process.pid)
            process.wait()
            raise
        output.seek(0)
        return output.read()
