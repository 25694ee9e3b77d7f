"""Edits that a model without tool calls wrote into its reply."""

import re
from collections.abc import Iterator

from backtrail.edits.text import indent_of
from backtrail.protocol.value import Value

_FENCE = re.compile(r"(\s*+)(`{3,}+(?=[^`]*$)|~{3,}+)\s*+(.*)")
_SEARCH = re.compile(r"\s*+(?:<{4,9}|-{5,9}) ?(?:SEARCH|ORIGINAL)>?:?(?: ++(\S.*))?\s*$")
_DIVIDER = re.compile(r"\s*+={4,9}\s*$")
_REPLACE = re.compile(r"\s*+(?:>{4,9}|\+{5,9}) ?(?:REPLACE|UPDATED)\s*$")
_PATCHED_FILE = re.compile(r"\*\*\* (Update|Add|Delete) File: (.+)")
_LABEL = re.compile(r"(?i)^(?:(?:new|updated?|full|create) )?(?:file ?(?:name|path)?|path)[*_]*:")
_ATTRIBUTE = re.compile(
    r"""\b(?:title|file(?:name|path)?|path|name)=(?:"([^"]+)"|'([^']+)'|(\S+))"""
)
_PATH = re.compile(r"(?:[A-Za-z]:)?[\w.@+~/\\()\[\]$ -]{1,300}")
# With no folder before it, only a familiar ending tells a file from a name such as `cart.total`.
_FILE_NAME = re.compile(
    r"(?:[/\\].*\.[A-Za-z][\w-]*|^\.[\w.-]+|(?:Make|Docker|Gem|Rake|Proc|Just|Pip|Jenkins)file"
    r"|LICENSE|README|\.(?:pyi?|[cm]?[jt]sx?|vue|svelte|html?|s?css|less|jsonc?|ya?ml|toml|ini|cfg"
    r"|conf|xml|svg|csv|txt|mdx?|rst|tex|sql|[ch](?:pp|xx)?|cc|cs|csproj|java|kts?|gradle|scala|go"
    r"|mod|rs|rb|php|p[lm]|lua|swift|dart|zig|exs?|hs|jl|R|(?:ba|z)?sh|ps1|bat|cmake|mk|tf|proto"
    r"|nix|properties|diff|patch))$"
)
_NOT_FILES = {"node.js", "next.js", "vue.js", "react.js", "express.js", "e.g", "i.e", "asp.net"}
_TRANSCRIPTS = {"console", "output", "shell-session", "pycon", "traceback"}
_DIFFS = {"diff", "patch", "udiff"}
_SHELLS = {"bash", "sh", "shell", "zsh", "powershell", "cmd"}


class ProseEdit(Value, frozen=True):
    """An empty `old` creates the file. With `whole`, `new` is all of it, whatever it held."""

    path: str
    old: str
    new: str
    whole: bool = False


def prose_edits(text: str) -> list[ProseEdit]:
    """The edits in `text`, in order. One that is unfinished or names no file is left out."""
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    return list(_Reply(lines).edits())


class _Reply:
    def __init__(self, lines: list[str], path: str = "", fenced: bool = False) -> None:
        self._lines, self._fenced = lines, fenced
        self._at = 0
        self._named = path  # by the last line of text, if it was a path alone
        self._edited = ""  # by the last search block, for those that follow it unnamed

    def edits(self) -> Iterator[ProseEdit]:
        while self._at < len(self._lines):
            line = self._lines[self._at]
            if search := _SEARCH.match(line):
                yield from self._search_block(_path_in(search[1] or ""))
            elif line.strip() == "*** Begin Patch":
                yield from self._patch()
            elif _starts_diff(self._lines, self._at) or (self._named and line.startswith("@@")):
                yield from self._diff()
            elif not self._fenced and (fence := _FENCE.match(line)):
                yield from self._fence(*fence.groups())
            else:
                if line.strip():
                    self._note(line)
                self._at += 1

    def _note(self, line: str) -> None:
        self._named = _path_in(re.sub(r"^\s*(?://|--|/\*|<!--)|(?:\*/|-->)$", "", line))
        # Words between two blocks may have moved on to another file.
        mentioned = {path for word in line.split() if (path := _path_in(word.rstrip(".,;")))}
        if any(not self._edited.endswith(path) for path in mentioned):
            self._edited = ""

    def _search_block(self, path: str) -> Iterator[ProseEdit]:
        start, margin = self._at + 1, indent_of(self._lines[self._at])
        end = _search_end(self._lines, start)
        self._edited, self._named = path or self._named or self._edited, ""
        if end == len(self._lines) or not _REPLACE.match(self._lines[end]):
            self._at, self._edited = start, ""  # what it swallowed may name another file
            return
        self._at = end + 1
        body = [line.removeprefix(margin) for line in self._lines[start:end]]
        dividers = [at for at, line in enumerate(body) if _DIVIDER.match(line)]
        if len(dividers) > 1:  # the others may underline headings; two alike leave it in doubt
            width = self._lines[end].count(self._lines[end].strip()[0])
            dividers = [at for at in dividers if body[at].rstrip() == "=" * width]
        if self._edited and len(dividers) == 1:
            yield ProseEdit(
                self._edited, _text(body[: dividers[0]]), _text(body[dividers[0] + 1 :])
            )

    def _patch(self) -> Iterator[ProseEdit]:
        edits: list[ProseEdit] = []
        self._at += 1
        while self._at < len(self._lines):
            line = self._lines[self._at].strip()
            self._at += 1
            if line == "*** End Patch":
                yield from edits
                return
            if file := _PATCHED_FILE.match(line):
                moved = "".join(self._lines[self._at : self._at + 1]).startswith("*** Move to:")
                if not moved and file[1] != "Delete":
                    edits += self._hunks(file[2].strip(), bounded=True)

    def _diff(self) -> Iterator[ProseEdit]:
        before = after = self._named
        if _starts_diff(self._lines, self._at):
            before, after = (
                line[4:].split("\t")[0].strip(' "') for line in self._lines[self._at : self._at + 2]
            )
            if after.startswith("b/") and (before.startswith("a/") or before == "/dev/null"):
                after = after[2:]
            self._at += 2
        self._named = ""
        edits = self._hunks(after, bounded=self._fenced)
        if after != "/dev/null":
            yield from edits

    def _hunks(self, path: str, bounded: bool) -> list[ProseEdit]:
        """Unless something else `bounded` them, the words after a diff may look like more of it."""
        hunks: list[tuple[str, list[str]]] = [("", [])]
        while self._at < len(self._lines) and not _starts_diff(self._lines, self._at):
            line = self._lines[self._at]
            if line.startswith("@@"):
                hunks.append((line, []))
            elif line.startswith(("diff ", "*** ", "Index: ")):
                break
            elif line[:1] in ("+", "-", " ", "\\"):
                hunks[-1][1].append(line)
            elif bounded or (not line and self._goes_on()):
                hunks[-1][1].append(line and f" {line}")  # context that lost its space
            else:
                break
            self._at += 1
        if not bounded and self._at == len(self._lines) and _is_short(*hunks[-1]):
            return []
        return [edit for _, body in hunks for edit in _hunk(path, body)]

    def _goes_on(self) -> bool:
        following = "".join(self._lines[self._at + 1 : self._at + 2])
        return bool(re.match(r"[ +]|@@|-(?! \S)|$", following))

    def _fence(self, margin: str, mark: str, info: str) -> Iterator[ProseEdit]:
        path, self._named = _path_in_info(info) or self._named, ""
        language = re.split(r"[\s:]", info.lower())[0]
        start = self._at + 1
        language = "markdown" if path.endswith(".md") and language not in _DIFFS else language
        end = _fence_end(self._lines, start, margin, mark, language)
        self._at = end + 1
        body = [line.removeprefix(margin) for line in self._lines[start:end]]
        closed, first = end < len(self._lines), next(filter(str.strip, body), "")
        is_diff = first.startswith(("@@", "diff --git ", "Index: ")) or _starts_diff(body, 0)
        if path.endswith((".diff", ".patch")) and closed:
            yield ProseEdit(path, "", _text(body), whole=True)
        elif any(_SEARCH.match(line) or line == "*** Begin Patch" for line in body):
            inner = _Reply(body, path, fenced=True)
            inner._edited = self._edited
            yield from inner.edits()
            self._edited = inner._edited
        elif closed and (is_diff or language in _DIFFS):
            headed = is_diff or any(_starts_diff(body, at) for at in range(len(body)))
            yield from _Reply(body if headed else ["@@", *body], path, fenced=True).edits()
        elif closed and path and language not in _TRANSCRIPTS:
            is_script = path.endswith(
                (".sh", ".bash", ".zsh", ".ps1", ".bat", ".cmd", "rc", ".env")
            )
            is_command = language in _SHELLS and not (is_script or first.startswith("#!"))
            if not is_command and not any(map(_REPLACE.match, body)):  # half of a search block
                yield ProseEdit(path, "", _text(body), whole=True)


def _text(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _starts_diff(lines: list[str], at: int) -> bool:
    return [line[:4] for line in lines[at : at + 2]] == ["--- ", "+++ "]


def _search_end(lines: list[str], at: int) -> int:
    """The closing mark, or else the next block's start or the end."""
    while at < len(lines) and not (_REPLACE.match(lines[at]) or _SEARCH.match(lines[at])):
        at += 1
    return at


def _fence_end(lines: list[str], at: int, margin: str, mark: str, language: str) -> int:
    """Models nest fences of one length, so an inner one has to be told from the closing one."""
    deepest = len(margin) + (0 if language in _DIFFS else 3)  # a diff's context is indented
    depth = 0
    while at < len(lines):
        if _SEARCH.match(lines[at]):
            at = _search_end(lines, at + 1)
            continue
        fence = _FENCE.match(lines[at])
        if fence and fence[2].startswith(mark) and len(fence[1]) <= deepest:
            # In Markdown even a bare one opens, if it is set off from above and has code below.
            set_off = lines[at - 1][-1:] in ("", ":") and any(lines[at + 1 : at + 2])
            if fence[3] or (language == "markdown" and set_off and not depth):
                depth += 1
            elif (depth := depth - 1) < 0:
                break
        at += 1
    return at


def _hunk(path: str, body: list[str]) -> Iterator[ProseEdit]:
    while body and not body[-1]:
        body.pop()
    old, new = (_side(body, other) for other in "+-")
    if old != new:
        # With no context the lines have no place; as an empty `old`, they will be refused.
        yield ProseEdit(path, old, new)


def _side(body: list[str], other: str) -> str:
    text: list[str] = []
    for before, line in zip(["", *body], body, strict=False):
        if not line.startswith(("\\", other)):
            text += [line[1:], "\n"]
        elif line.startswith("\\ No newline") and text and not before.startswith(other):
            text[-1] = ""
    return "".join(text)


def _is_short(heading: str, body: list[str]) -> bool:
    """Whether a hunk that ends the reply, with no fence to close it, looks cut off."""
    counted = re.match(r"@@ -\S+ \+\d+,(\d{1,9})", heading)
    present = sum(not line.startswith(("-", "\\")) for line in body)
    last = body[-1][:1] if body else ""
    return last == "-" or (last == "+" and present < int(counted[1] if counted else 0))


def _path_in_info(info: str) -> str:
    if named := _ATTRIBUTE.search(info):
        return _path_in(f"`{named[1] or named[2] or named[3]}`")
    return _path_in(info) or _path_in(re.sub(r"^[\w+#-]+[:\s]", "", info))


def _path_in(line: str) -> str:
    """The path that is all of `line`, apart from Markdown and a label such as "File:"."""
    text = re.sub(r"^(?:#+|[-*]|\d+\.) ", "", line[:400].strip()).strip("* ")
    labelled, text = bool(_LABEL.match(text)), _LABEL.sub("", text).strip("*: ")
    quoted = re.fullmatch(r"`([^`]+)`|\"([^\"]+)\"", text)
    text = quoted[1] or quoted[2] if quoted else text
    if not _PATH.fullmatch(text) or text.lower() in _NOT_FILES:
        return ""
    if " " in text and not (labelled or (quoted and "/" in text.lstrip().partition(" ")[0])):
        return ""
    return text if labelled or _FILE_NAME.search(text) else ""
