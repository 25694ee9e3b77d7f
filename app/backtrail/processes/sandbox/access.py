"""Guessing what access a failed command lacked."""

import re

_READ_ONLY = re.compile(r"(?i)read-only file system|\bEROFS\b")
_IN_GIT = re.compile(r"\.git\b|insufficient permission for adding an object|unable to create temp")
_NO_NETWORK = re.compile(
    r"(?i)network is unreachable|could(n't| not) resolve (host|proxy)|in name resolution"
    r"|name or service not known|connection refused|(failed to|couldn't|could not) connect to"
    r"|can't connect to .*server|\b(ENETUNREACH|EAI_AGAIN|ENOTFOUND|ECONNREFUSED)\b|dial tcp"
    r"|dns error|UnknownHostException|connection to server on socket"
)


def hint(output: str) -> str:
    """The access that a failed command's output suggests it lacked, or ""."""
    refusals = [line for line in output.splitlines() if _READ_ONLY.search(line)]
    if any(map(_IN_GIT.search, refusals)):
        return "git"
    if _NO_NETWORK.search(output):
        return "network"
    return "ignored" if refusals else ""
