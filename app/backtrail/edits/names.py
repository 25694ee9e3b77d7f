"""A file's definitions, and those that a change touches, as in "Edit `total` in cart.py"."""

import re
from collections.abc import Iterator

from backtrail.edits.diff import line_changes
from backtrail.edits.text import decode, is_binary

# Patterns see only this much of a line, which keeps the whole linear.
_LONGEST = 240
_NAME = r"(?P<name>(?:[^\W\d]|\$)[\w$]*+)"
_MODIFIERS = (
    r"(?:(?:export|default|declare|pub(?:\([\w ]+\))?|public|private|protected|internal|static"
    r'|final|abstract|sealed|async|unsafe|const|extern(?: "C")?|typedef|data|override|local) )*'
)
_DEFINITIONS = [
    re.compile(pattern)
    for pattern in (
        rf"{_MODIFIERS}(?:def|fn|fun|function\*?|func(?: \([^()]*\))?) (?:self\.)?{_NAME}[?!]?"
        r"\s*(?:[(<\[]|$)",
        rf"{_MODIFIERS}(?:enum class|class|struct|enum|union|interface|trait|module|mod|record)"
        rf" {_NAME}(?:\s*(?:[(<\[{{:]|$)| (?:extends|implements|final)\b)",
        rf"{_MODIFIERS}type {_NAME}(?:[<\[].*[>\]])? (?:=|struct\b|interface\b)",
        rf"impl(?:<[^{{]*?>)? (?:[^{{]* for )?{_NAME}(?:<.*>)?\s*(?:\{{|$)",
        rf"{_MODIFIERS}(?:(?:const|let|var) )?{_NAME}(?:: [^=]+)? ?[=:] (?:async )?"
        r"(?:function\b|(?:\([^()]*\)(?:: [^=]+)?|\w+) =>)",
    )
]
# C, Java and JavaScript methods have no keyword: only the brace after them tells them from calls.
_SIGNATURE = re.compile(rf"(?P<type>(?:[\w:<>\[\],*&~?]++ ++)*+[*&]*+(?:\w++::)*+~?){_NAME} ?\(")
# A C library wraps its return types to export them, as in `API(int) total(void)`.
_WRAPPED_TYPE = re.compile(rb"\A(\s*+(?:static )?[A-Z]\w*+)\([^()]*+\)(?= ++\*?\w++ ?\()")
_CONTROL = re.compile(
    r"\b(?:if|else|elif|for|foreach|while|switch|catch|with|return|match|case|do|try|new|await"
    r"|throw|using|lock|synchronized|function|func|go|defer|assert|in|and|or|not|yield)\b"
)
_HEADING = re.compile(rb"#{1,6} +(\S.*)")
_CODE = re.compile(rb"(?:import|from|def|class|export|if|for|set|echo) |[\w.-]+(?: ?=|:\s|:$|\()")
_NOT_A_PARENT = (b"#", b"//", b"/*", b"*", b")", b"]", b"{", b"where", b"public:", b"private:")


def changed_names(before: bytes, after: bytes) -> list[str]:
    """The innermost definitions or headings that hold the changed lines, each once, in order."""
    if is_binary(before) or is_binary(after):
        return []
    old, new = _Outline(before), _Outline(after)
    names: list[str] = []
    for span in line_changes(old.lines, new.lines):
        added = list(new.names(span.new_start, span.new_stop))
        removed = list(old.names(span.start, span.stop))
        # A renamed definition goes by its new name alone.
        names += added + removed[len(added) :]
    return list(dict.fromkeys(names))


def definitions(data: bytes, outermost: bool = False) -> Iterator[tuple[int, int, str]]:
    """The line from 1, the indentation or level, and the name of each definition or heading."""
    outline = _Outline(b"" if is_binary(data) else data)
    for n, line in enumerate(outline.lines):
        if outline.headings:
            depth, wanted = len(line) - len(line.lstrip(b"#")) - 1, outline.headings[n] == n
        else:
            depth, wanted = _depth(line), bool(line)
        if wanted and not (outermost and depth) and (name := outline.name(n)):
            yield n + 1, depth, name


class _Outline:
    def __init__(self, data: bytes) -> None:
        source = decode(data)
        self.lines = (source.text.encode() if source.mark else data).splitlines()
        self.headings = self._headings()
        # For each line seen so far, the definition line that is or holds it.
        self.owners: dict[int, int | None] = {}
        self.parents: dict[int, int | None] = {}
        self.skips: dict[int, int] = {}  # so that a long comment is walked once

    def names(self, start: int, stop: int) -> Iterator[str]:
        """A definition that is itself in the range stands for everything inside it."""
        whole = -1
        last = None
        for n in range(start, stop):
            line = self.lines[n]
            if not line.strip():
                continue
            if self.headings:
                owner = self.headings[n]
            elif 0 <= whole < _depth(line):
                continue
            else:
                owner = self._owner(n)
                whole = _depth(line) if owner == n else -1
            if owner is not None and owner != last:
                last = owner
                yield self.name(owner) or ""

    def name(self, n: int) -> str | None:
        line = decode(_WRAPPED_TYPE.sub(rb"\1", self.lines[n])).text.strip()[:_LONGEST]
        if self.headings:
            return line.strip("# ").replace("`", "")
        for pattern in _DEFINITIONS:
            if found := pattern.match(line):
                return found["name"]
        found = _SIGNATURE.match(line)
        if found and not _CONTROL.search(found[0]) and self._opens_body(n):
            return found["name"]
        return None

    def _opens_body(self, n: int) -> bool:
        """Whether the brackets that open on this line are followed by a brace."""
        text = b" ".join(line[:_LONGEST] for line in self.lines[n : n + 8])
        text, depth = _WRAPPED_TYPE.sub(rb"\1", text), 0
        for bracket in re.finditer(rb"[()]", text):
            depth += 1 if bracket[0] == b"(" else -1
            if not depth:
                after = rb"\s*+(?:(?::|->|const|throws|noexcept|override)[^;{}()=]*+)?\{"
                return bool(re.match(after, text[bracket.end() :]))
        return False

    def _owner(self, n: int) -> int | None:
        path = []
        at: int | None = n
        while at is not None and at not in self.owners:
            if self.name(at):
                self.owners[at] = at
            else:
                path.append(at)
                at = self._decorated(at) or self._parent(at)
        owner = None if at is None else self.owners[at]
        self.owners.update(dict.fromkeys(path, owner))
        return owner

    def _decorated(self, n: int) -> int | None:
        """The definition below, if this line is one of its decorators or attributes."""
        for below in range(n, min(n + 8, len(self.lines))):
            if not self.lines[below].lstrip().startswith((b"@", b"#[")):
                return below if below > n and self.name(below) else None
        return None

    def _parent(self, n: int) -> int | None:
        """The nearest line above that is indented less, or that this line closes."""
        depth = _depth(self.lines[n]) + self.lines[n].lstrip().startswith(b")")
        at = n - 1 if depth else None
        while at is not None and (at := self._possible_parent(at)) >= 0:
            if _depth(self.lines[at]) < depth:
                break
            at = self.parents.get(at, at - 1)
        self.parents[n] = None if at == -1 else at
        return self.parents[n]

    def _possible_parent(self, n: int) -> int:
        """The nearest line from `n` up that is no blank, comment or closing bracket, or -1."""
        at = n
        while at >= 0 and (self.lines[at].lstrip() or b"#").startswith(_NOT_A_PARENT):
            at = self.skips.get(at, at - 1)
        self.skips[n] = at
        return at

    def _headings(self) -> list[int | None]:
        """The heading above each line, or nothing where "# " more likely begins a comment."""
        found: list[int | None] = []
        heading = None
        fenced = False
        code = prose = 0
        for n, line in enumerate(self.lines):
            if line.startswith((b"```", b"~~~")):
                fenced = not fenced
            elif fenced or not line.strip():
                pass
            elif _HEADING.match(line):
                if heading == n - 1 and line.startswith(b"# "):
                    return []
                heading = n
            elif _CODE.match(line) or line.startswith(b"#!") or line.endswith((b";", b"{")):
                code += 1
                if code > prose + 5:
                    return []
            elif line.startswith((b"- ", b"* ", b"|")) or (line[:1].isupper() and b" " in line):
                prose += 1
            found.append(heading)
        return found if heading is not None and prose > 2 * code else []


def _depth(line: bytes) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))
