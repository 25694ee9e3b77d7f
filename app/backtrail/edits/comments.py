"""Tell comments and prose from code, one line at a time, in any common language."""

import re

_LONGEST = 1_000
_MARKER = re.compile(r"\s*(?:#(?![\[!])|//|/\*|\*(?:\s|/|$)|--\s|<!--|\{/\*|\{#|;;|%\s)")
_DIRECTIVE = re.compile(
    r"\s*#\s*(?:define|undef|include|import|if|ifn?def|elif|else|endif|pragma|error)\b|\s*#\w"
)
_TRAILING = re.compile(r"\s(?:#\s|//|/\*)")
_SENTENCE = re.compile(r"(?:\b[A-Za-z][a-z']{0,40}+[,.]? ){4}")
_STATEMENT = re.compile(r"\s*(?:return|from|import|assert|yield|raise)\b|.*(?:[=;{}]|[:(\\]\s*$)")


def is_comment(line: str) -> bool:
    if not _MARKER.match(line):
        return False
    return not _DIRECTIVE.match(line) or bool(_SENTENCE.search(line))


def is_prose(line: str) -> bool:
    """A comment, or what reads as a sentence of a docstring or a document."""
    if len(line) > _LONGEST:
        return False
    return is_comment(line) or bool(_SENTENCE.search(line) and not _STATEMENT.match(line))


def split_comment(line: str) -> tuple[str, str]:
    """The line's code, and its comment."""
    if is_comment(line):
        return "", line
    for found in _TRAILING.finditer(line[:_LONGEST]):
        code = line[: found.start()]
        if not (code.count('"') % 2 or code.count("'") % 2):
            return code, line[found.start() :]
    return line, ""
