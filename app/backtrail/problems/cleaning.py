"""From what a terminal or a log collector received back to the lines that programs printed."""

import re

_LONGEST_LINE = 2000
# Colours, links and every other control, so that nothing found can steer a terminal again.
_ESCAPES = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"
    r"(?:(?<=\x1b)(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[()][0-B]))?"
)
_WRAPPING = re.compile(
    r"""
    (?:\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[+-]\d\d:?\d\d)(?:\ |$))?     # CI and container logs
    (?:(?P<source>
        (?!std(?:out|err)\ )[A-Za-z][\w.-]++\ ++\|                    # Docker Compose, foreman
      | \[\d{1,2}\]                                                   # concurrently
      | [\w@/.-]++[:\ ](?:build|test|lint|typecheck|check|dev):       # Turborepo, pnpm
      | app\[[\w.]++\]:                                               # Heroku
     )(?:\ |$)
      | \#\d++\ \d++\.\d++(?:\ |$)                                    # docker build
      | [A-Z][a-z]{2}\ [\ \d]\d\ [\d:]{8}\ \S++\ (?P<unit>\S++)(?<=:)(?:\ |$)   # syslog
      | \#\#\[error\]                                                 # GitHub Actions
    )?""",
    re.VERBOSE,
)


def streams(text: str) -> list[list[str]]:
    """The lines of each program, apart, as those of several may be interleaved under labels."""
    text = _ESCAPES.sub("", text).removeprefix("\ufeff").replace("\xa0", " ")
    for end in ("\r\r\n", "\r\n", "\r"):
        text = text.replace(end, "\n")
    by_source: dict[str, list[str]] = {}
    for line in text.split("\n"):
        wrapping = _WRAPPING.match(line)
        assert wrapping
        start, source = wrapping.end(), wrapping["source"] or wrapping["unit"] or ""
        by_source.setdefault(source, []).append(line[start : start + _LONGEST_LINE].rstrip())
    return list(by_source.values())
