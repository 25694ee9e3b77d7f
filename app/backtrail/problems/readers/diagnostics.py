"""A place and a message on one line, as most compilers and linters print them."""

import re
from urllib.parse import unquote

from backtrail.problems.messages import message_of
from backtrail.problems.output import (
    DRIVE,
    LINE_AND_COLUMN,
    NUMBER,
    PATH,
    Output,
    frame_of,
    frames_of,
    indentation,
    reader,
)
from backtrail.problems.places import is_own
from backtrail.protocol.problems import Frame, Problem

_LANGUAGES = {
    f".{suffix}": language
    for language, suffixes in {
        "python": "py pyi",
        "javascript": "js jsx mjs cjs",
        "typescript": "ts tsx mts cts",
        "c": "c h",
        "cpp": "cc cpp cxx hh hpp",
        "csharp": "cs",
        "go": "go",
        "java": "java",
        "kotlin": "kt kts",
        "ruby": "rb",
        "rust": "rs",
        "shell": "sh bash",
    }.items()
    for suffix in suffixes.split()
}
_FILE_NAME = re.compile(r"\.[A-Za-z][\w+]{0,9}$|(?:[Mm]akefile|Dockerfile)$")
_SEVERITY = re.compile(
    r"(?:[CEFRW]: )?\[?(?:fatal |runtime |syntax )?(?:error|fatal)\b\]?"
    r"(?:\[(?P<named>[^\]]++)\]:?| (?P<code>[A-Z]++\d++) ?:|:|(?<=\])| -)(?: ++|$)",
    re.IGNORECASE,
)
_HARMLESS = re.compile(
    r"(?i:[\[(]?(?:\w*warning|warn|note|notice|info|information|hint|help|remark|debug|style)\b)"
    r"|[CRWI](?:\d{4})?: |required (?:from|by) |in (?:constexpr )?expansion of |In "
)
_RULE_FIRST = re.compile(
    r"\[?(?P<kind>[A-Z]{1,5}\d{3,4}|[a-z]++(?:-[a-z]++)++(?=[:\]]))[:\]]? (?:\[\*\] )?"
)
_RULE_LAST = re.compile(
    r"(?:(?:  | (?=\[[a-z]++(?:-[a-z]++)*+\]))\[([^\[\]]++)\]"
    r"| \[(-W[^\[\]]++)\]| \((report[A-Z]\w++)\))$"
)
_SOUNDS_WRONG = re.compile(
    r"(?i)\*\*\*|(?=[a-z]).*(?:error|exception|fail|undefined|unexpected|expected|invalid|cannot"
    r"|can't|could not|not found|unknown|missing|illegal|multiple definition|no such)"
)
_REQUIRED = re.compile(rf"{PATH}{LINE_AND_COLUMN}: ++(?:recursively )?required (?:from|by) ")
_INCLUDED = re.compile(rf"(?:In file included |\s++)from {PATH}{LINE_AND_COLUMN}[,:]$")
_INSTANTIATED = re.compile(rf"{PATH}{LINE_AND_COLUMN}: note: in (?:instantiation|expansion) of ")
_EXCERPT = re.compile(r"\s++(?:\d++ )?\|(?: |$)|\d++ \| |\s*+[~^][\s~^]*+$")
_ROW = re.compile(rf"\s++(?P<line>{NUMBER}):(?P<column>{NUMBER}) ++(?P<level>\S++) ++(?P<said>.+)")
_TAG = r"\s*+(?P<tag>\[ERROR\] |ERROR:? |e: |[\w./+-]++: (?=[^\s:]++:\d))?"


def language_of(file: str) -> str:
    return _LANGUAGES.get(file[file.rfind(".") :], "")


@reader(rf"{_TAG}{PATH}{LINE_AND_COLUMN}(?:[-:.]\d++){{0,2}}(?:: | - | )(?P<said>\S.*)")
def with_colons(output: Output, at: int, start: re.Match[str]) -> int:
    return _diagnostic(output, at, start)


@reader(
    rf"{_TAG}(?P<file>{DRIVE}[^\s:][^:]{{0,400}}?):?[(\[](?P<line>{NUMBER})"
    rf"(?:, ?(?P<column>{NUMBER}))?[\d,]*+[)\]](?: ?:)? (?P<said>\S.*)"
)
def with_brackets(output: Output, at: int, start: re.Match[str]) -> int:
    return _diagnostic(output, at, start)


def _diagnostic(output: Output, at: int, start: re.Match[str]) -> int:
    frame, said, kind = frame_of(start), start["said"], ""
    harmless = _HARMLESS.match(said) or _HARMLESS.match(start["tag"] or "")
    if harmless or not re.search(r"[^\W\d]", frame.file):
        return 0
    if severity := _SEVERITY.match(said):
        if not (_FILE_NAME.search(frame.file) or re.fullmatch(r"[\w./<>-]+", frame.file)):
            return 0
        kind, said = severity["named"] or severity["code"] or "", said[severity.end() :]
    elif not _is_error(start):
        return 0
    elif rule := _RULE_FIRST.match(said):
        kind, said = rule["kind"], said[rule.end() :]
    last = _wrapped_to(output, at) if frame.file.endswith((".py", ".pyi")) else at
    lines, end = _detail(output, last)
    lines.insert(0, " ".join([said, *output.lines[at + 1 : last + 1]]))
    for number in (0, -1):
        if not kind and (rule := _RULE_LAST.search(lines[number])):
            kind, lines[number] = rule[1] or rule[2] or rule[3], lines[number][: rule.start()]
    language = language_of(frame.file)
    frames = (*_callers(output, at, end, frame), frame)
    tool = "tsc" if re.fullmatch(r"TS\d+", kind) else ""
    output.found.append(Problem(kind, message_of(lines), frames, (), language, tool))
    return end


def _is_error(start: re.Match[str]) -> bool:
    """For a line that states no severity, and so may be from a log or from `grep -n`."""
    file, said = start["file"], start["said"]
    if not _FILE_NAME.search(file):
        return False
    if (start["tag"] or "").startswith(("[ERROR]", "e: ")):
        return bool(start["column"])
    if not start.string[: start.start("said")].endswith(": "):
        return False
    if start["column"]:
        return " " not in file or bool(_RULE_FIRST.match(said)) or file.startswith(("./", "/"))
    return " " not in file and bool(_SOUNDS_WRONG.match(said) or _RULE_FIRST.match(said))


def _wrapped_to(output: Output, at: int) -> int:
    """The last line of a message that `mypy --pretty` wrapped. An excerpt of the source follows."""
    for last in range(at, at + 8):
        following = output[last + 1]
        if following.startswith("    ") and _EXCERPT.match(output[last + 2]):
            return last
        if not following[:1].strip() or with_colons.start.match(following):
            break
    return at


def _detail(output: Output, at: int) -> tuple[list[str], int]:
    """The indented lines that go on with the message, without any excerpt of the source."""
    depth, lines, end = indentation(output[at]), [], at + 1
    while (line := output[end]) and not line.startswith(('  File "', "  + Exception Group")):
        quoted = _EXCERPT.match(line) or (
            "|" not in output[end + 1] and _EXCERPT.match(output[end + 1])
        )
        if not quoted and indentation(line) <= depth:
            break
        if not quoted:
            lines.append(line)
        end += 1
    return lines, end


def _callers(output: Output, at: int, end: int, frame: Frame) -> tuple[Frame, ...]:
    """How the project's code led to an error in a template or in a library's header."""
    above = [output[n] for n in output.above(at, 60)]
    if callers := frames_of(_REQUIRED, above[::-1]):
        return callers
    if is_own(frame):
        return ()
    below = Output(output.lines[end : end + 60])
    notes = below.lines[: below.until(0, lambda line: " error: " in line)]
    return frames_of(_INSTANTIATED, notes) or frames_of(_INCLUDED, above[::-1])


@reader(r"(?:[^\s:]++: )?(?P<file>[^\s:]++):\(\.[^)]++\): (?P<message>(?!warning).+)")
def linker(output: Output, at: int, start: re.Match[str]) -> int:
    """Without debugging information there is no line."""
    output.found.append(Problem("", start["message"], (frame_of(start),), tool="ld"))
    return at + 1


@reader(_ROW.pattern)
def table(output: Output, at: int, start: re.Match[str]) -> int:
    """Rows under a file's name, as from ESLint, stylelint and yamllint."""
    file = output[at - 1].strip().removesuffix(":")
    if not _FILE_NAME.search(file):
        return 0
    while row := _ROW.match(output[at]):
        frames = (Frame(file, int(row["line"]), int(row["column"])),)
        if ruled := _RULE_FIRST.match(said := output[at][row.start("level") :]):
            message = said[ruled.end() :]
            output.found.append(Problem(ruled["kind"], message, frames, (), language_of(file)))
        elif row["level"] in ("error", "✖"):
            message, gap, rule = row["said"].rpartition("  ")
            message, rule = (message.rstrip(), rule.strip("()")) if gap else (rule, "")
            output.found.append(Problem(rule, message, frames, (), language_of(file)))
        at += 1
    return at


@reader(r"::error (?P<fields>(?:[^:]|:(?!:))++)::(?P<message>.*)")
def workflow_command(output: Output, at: int, start: re.Match[str]) -> int:
    """What tools print when they find themselves in GitHub Actions."""
    fields = dict(field.partition("=")[::2] for field in start["fields"].split(","))
    line, column = (re.fullmatch(NUMBER, fields.get(name, "")) for name in ("line", "col"))
    if not (line and (file := unquote(fields.get("file", "")))):
        return 0
    frames = (Frame(file, int(line[0]), int(column[0]) if column else None),)
    message = message_of(start["message"].split("%0A"))
    output.found.append(Problem("", message, frames, (), language_of(file)))
    return at + 1


READERS = (workflow_command, table, with_colons, with_brackets, linker)
