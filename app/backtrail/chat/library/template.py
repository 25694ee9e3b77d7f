"""The template language: sources, conditions and includes. Whatever else has braces is text."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, cast, get_args

from backtrail.chat.library.front_matter import Malformed
from backtrail.protocol.errors import BacktrailError

Source = Literal["arguments", "problem", "file", "selection", "diff", "diagnostics", "timeline"]
Sources = Mapping[Source, str | Callable[[], str]]  # a function is called only if it is needed
Ranks = Mapping[Source, int]  # of `this or that` the lowest goes first; the usual is 0
LONGEST, _MOST_INCLUDES, _DEEPEST = 400_000, 100, 8
_HOW_TO_GIVE: dict[Source, str] = {
    "arguments": "type some words after the command",
    "problem": "pick a problem in the list, or mention @problem:PLACE",
    "file": "open a file, or mention @PATH",
    "selection": "select lines in Review or the viewer, or mention @PATH:FIRST-LAST",
    "diff": "select a step in the timeline, or mention @step:NUMBER",
    "diagnostics": "run the checks, so that problems are listed",
    "timeline": "change a file, so that there is a step",
}
_NAME = "(?:" + "|".join(get_args(Source)) + ")"
_NAMES = rf"{_NAME}(?: or {_NAME})*"
_TAG = (
    rf"\{{\{{ *(?:(?P<names>{_NAMES})(?P<optional>\?)?|#if (?P<test>[^{{}}\n]{{1,200}}?)"
    r"|(?P<word>else|/if)|include (?P<include>[\w-]+)) *\}\}"
)
_TOKEN = re.compile(
    r"(?P<escaped>\\\{\{|\\\$(?=ARGUMENTS))|\$ARGUMENTS\[(?P<index>[0-9]{1,2})\]"
    r"|\$(?:ARGUMENTS\b|\{ARGUMENTS\})"
    rf"|\$(?P<place>[1-9])(?!\w|[.,]\d)|(?<!\$){_TAG}"
)
_CODE = re.compile(
    r"^[ \t]*(?P<fence>`{3,}+|~{3,}+)[^`\n]*\n(?P<inside>(?s:.*?))"
    r"(?:^[ \t]*(?P=fence)[`~]*[ \t]*$|\Z)"
    r"|(?<!`)(?P<ticks>`{1,3}+)[^\n]{1,500}?(?P=ticks)",
    re.MULTILINE,
)


class Missing(BacktrailError):
    """A prompt needs a source that is not there."""


class _Fill(NamedTuple):
    names: tuple[Source, ...]  # the first that is there
    optional: bool


class Include(NamedTuple):
    name: str
    line: int


@dataclass
class _Choice:
    names: tuple[Source, ...]
    line: int
    holds: bool = False  # whatever the sources are
    then: list["_Part"] = field(default_factory=list)
    otherwise: list["_Part"] = field(default_factory=list)


_Part = str | int | _Fill | Include | _Choice  # a number stands for that word of the arguments


class Template:
    """Raises Malformed. `$1` to `$9` count only if it is `positional`: they are common in text.

    A condition may test `fields` as well as sources.
    """

    def __init__(
        self,
        text: str,
        file: str,
        line: int = 1,
        positional: bool = False,
        tags: bool = True,
        fields: Mapping[str, str] = {},
    ) -> None:
        self.text, self.file = text, file
        self.parts: list[_Part] = []
        self.includes: list[Include] = []
        self.sources: set[Source] = set()
        # None stands for a condition of some other template language.
        opened: list[tuple[_Choice | None, list[_Part]]] = []
        into, done = self.parts, 0
        for token in (each for each in _tokens(text) if tags or "$" in each[0][:2]):
            line += text.count("\n", done, token.start())
            into.append(text[done : token.start()])
            done, choice = token.end(), opened[-1][0] if opened else None
            test, word = token["test"], token["word"]
            if token["escaped"]:
                into.append(token[0][1:])
            elif token["place"]:
                into.append(int(token["place"]) if positional else token[0])
            elif token["index"]:
                into.append(int(token["index"]) + 1)
            elif token["include"]:
                self.includes.append(Include(token["include"], line))
                into.append(self.includes[-1])
            elif test and {*(tested := test.split(" or "))} <= {*get_args(Source), *fields}:
                if len(opened) >= _DEEPEST:
                    raise Malformed(file, line, f"conditions nest over {_DEEPEST} deep")
                own = self._names(name for name in tested if name not in fields)
                into.append(choice := _Choice(own, line, any(map(fields.get, tested))))
                opened.append((choice, into))
                into = choice.then
            elif test or (word and not choice):
                into.append(token[0])
                opened += [(None, into)] * bool(test)
                if word == "/if" and opened:
                    opened.pop()
            elif word and choice:
                into = choice.otherwise if word == "else" else opened.pop()[1]
            else:
                names = token["names"]
                optional = not names or bool(token["optional"])
                into.append(_Fill(self._names((names or "arguments").split(" or ")), optional))
        into.append(text[done:])
        if unclosed := next((choice for choice, _ in opened if choice), None):
            raise Malformed(file, unclosed.line, "this {{#if}} has no {{/if}}")

    def _names(self, written: Iterable[str]) -> tuple[Source, ...]:
        names = cast(tuple[Source, ...], tuple(written))
        self.sources.update(names)
        return names


def without_code(text: str) -> str:
    """Each line stays where it was."""
    return _CODE.sub(lambda code: "\n" * code[0].count("\n"), text)


def _tokens(text: str) -> Iterator[re.Match[str]]:
    """In code only `$ARGUMENTS` counts, and a source that has a fenced block to itself."""
    spans = _CODE.finditer(text)
    code = next(spans, None)
    for token in _TOKEN.finditer(text):
        while code and code.end() <= token.start():
            code = next(spans, None)
        if not code or token.start() < code.start() or "ARGUMENTS" in token[0]:
            yield token
        elif token["names"] and code["fence"]:
            fills_it = code.end("inside") - code.start("inside") < len(token[0]) + 20
            if fills_it and code["inside"].strip() == token[0]:
                yield token


class Rendering:
    """One use of a template. What a source holds is put in as it is, and never read for tags."""

    def __init__(
        self,
        title: str,
        sources: Sources,
        find: Callable[[str], Template | None],
        ranks: Ranks | None = None,
    ) -> None:
        self._title, self._sources, self._find = title, sources, find
        self._ranks = ranks or {}
        self._values: dict[Source, str] = {}
        self._pieces: list[str] = []
        self._placed: set[int] = set()  # words of the arguments
        self._size = self._included = 0
        self.used: list[Source] = []

    def text(self, template: Template, always: tuple[Source, ...] = ()) -> str:
        """The arguments, and the sources in `always`, follow it unless it has placed them."""
        self._add(template.parts, (template,))
        for name in ("arguments", *always):
            if name not in self.used and self._value(name):
                self._put("\n\n", is_own=True)
                self._put(self._use(name))
        return "".join(self._pieces).strip()

    def _add(self, parts: list[_Part], within: tuple[Template, ...]) -> None:
        for part in parts:
            match part:
                case str():
                    self._put(part, is_own=True)
                case int():
                    found = self._words
                    self._put("".join(found[part - 1]) if part <= len(found) else "")
                    self._placed.add(part)
                    if self._placed.issuperset(range(1, len(found) + 1)):
                        self._use("arguments")
                case _Choice(names, _, holds, then, otherwise):
                    self._add(then if holds or any(map(self._value, names)) else otherwise, within)
                case _Fill(names, optional):
                    ranked = sorted(names, key=lambda name: self._ranks.get(name, 0))
                    if name := next(filter(self._value, ranked), None):
                        self._put(self._use(name))
                    elif not optional:
                        ways = "; or ".join(_HOW_TO_GIVE[name] for name in names)
                        raise Missing(
                            f"{self._title} needs the {' or '.join(names)}, and there is none.",
                            f"{ways[0].upper()}{ways[1:]}.",
                        )
                case Include():
                    inner = self._included_by(part, within)
                    self._add(inner.parts, (*within, inner))

    @cached_property
    def _words(self) -> list[tuple[str, str]]:
        return re.findall(r'"([^"]*)"|(\S+)', self._value("arguments"))

    def _included_by(self, include: Include, within: tuple[Template, ...]) -> Template:
        self._included += 1
        if self._included > _MOST_INCLUDES or len(within) > _DEEPEST:
            why = f"there are over {_MOST_INCLUDES} includes, or they nest over {_DEEPEST} deep"
        elif not (inner := self._find(include.name)):
            why = f"there is no prompt named {include.name} to include"
        elif any(inner.file == outer.file for outer in within):
            why = f"{include.name} includes itself"
        else:
            return inner
        raise Malformed(within[-1].file, include.line, why)

    def _value(self, name: Source) -> str:
        if name not in self._values:
            given = self._sources.get(name, "")
            self._values[name] = (given if isinstance(given, str) else given()).strip("\n")
        return self._values[name]

    def _use(self, name: Source) -> str:
        self.used += [name] * (name not in self.used)
        return self._value(name)

    def _put(self, text: str, is_own: bool = False) -> None:
        if is_own and self._pieces and self._pieces[-1].endswith("\n\n"):
            text = text.lstrip("\n")  # a tag that gave nothing leaves no gap
        self._size += len(text)
        if self._size > LONGEST:
            raise BacktrailError(f"{self._title} comes to over {LONGEST:,} characters.")
        self._pieces += [text] * bool(text)
