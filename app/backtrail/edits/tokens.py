"""Source as what it means and how it is laid out, for any language with brackets or indents."""

import re
from dataclasses import dataclass
from enum import Enum, auto

OPENERS = {"(": ")", "[": "]", "{": "}"}
CLOSERS = frozenset(OPENERS.values())
_LONGEST_JOINED = 20_000  # joining copies all that came before

# An escaped quote opens nothing: in an unended string, each would be followed to the line's end.
STRING = r"""(?<!\\)(?:"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+')"""
_REST = r"|(?P<code>\w+|=>|[-+*/<>=!&|:]=|&&|\|\||\+\+|--|\S)|\Z)"
_SPACE = r"(?P<space>(?:\s|\\\r?\n)*+)"
_HASH_SYNTAX = re.compile(
    rf"{_SPACE}(?:(?P<comment>#[^\r\n]*)|(?P<string>\"\"\".*?(?:\"\"\"|\Z)|'''.*?(?:'''|\Z)|{STRING})"
    + _REST,
    re.DOTALL,
)
_SLASH_SYNTAX = re.compile(
    rf"{_SPACE}(?:(?P<comment>(?<!\\)//[^\r\n]*|/\*.*?(?:\*/|\Z))|(?P<string>`[^`]*+`|{STRING})"
    + _REST,
    re.DOTALL,
)
_HASH_SIGNS = re.compile(r"(?m)^[ \t]*+(?:# |(?:def|class|if|for|else|try|with)\b.*:\r?$)")
_SLASH_SIGNS = re.compile(r"(?m)^[ \t]*+/[/*]|(?:;|[\w)>] ?\{)\r?$|\b(?:const|let|var) \w+ =")
_COMPILED_SIGNS = re.compile(r"(?m)\bfn \w+|^#include|^package |^using ")
_SCRIPT_SIGNS = re.compile(r"=>|\bfunction\b|\b(?:const|let|var) \w+ =|\b(?:export|from) ")
# Round brackets change nothing between one of these ("" is the statement's start) and its end.
_BEFORE_VALUE = frozenset(["=", "+=", "-=", "=>", "return"])
_BEFORE_PYTHON_VALUE = _BEFORE_VALUE | {
    *("", ",", "if", "elif", "while", "for", "in", "with", "except", "assert", "import", "del"),
}
_BLOCK_WORDS = frozenset(
    ["if", "elif", "else", "for", "while", "try", "except", "finally", "with", "def", "class"]
)
_EXPANSION = re.compile(r"(?<!\\)\$[\w{(]")
_ENDS_MIDWAY = frozenset([*"=,+?&|.", "&&", "||", "=>", "+=", "==", "!="])
_BEGINS_MIDWAY = frozenset([*".?:+|&{", "&&", "||", "=", "==", "!="])


class Dialect(Enum):
    HASH = auto()  # Python, Ruby, YAML, shell, and plain text.
    COMPILED = auto()  # C, Go, Rust, Java: the kind of quote and a semicolon have meaning.
    SCRIPT = auto()  # JavaScript and TypeScript, where they have none.


@dataclass(slots=True)
class Token:
    """The text is each token's `ending + space + text`. Only `key` and `level` mean anything."""

    key: str
    kind: str  # "code", "string", "comment", or "end" for the one that closes the text.
    text: str
    space: str  # Blank space, with any optional opening bracket or trailing comma.
    ending: str = ""  # An optional semicolon or closing bracket after the token before.
    begins_statement: bool = False
    level: int = 0  # How deeply a statement outside all brackets is nested, from 1.


def dialect_of(text: str) -> Dialect:
    if len(_HASH_SIGNS.findall(text)) >= len(_SLASH_SIGNS.findall(text)):
        return Dialect.HASH
    script = _SCRIPT_SIGNS.search(text) and not _COMPILED_SIGNS.search(text)
    return Dialect.SCRIPT if script else Dialect.COMPILED


def tokenize(text: str, dialect: Dialect) -> list[Token]:
    """Two texts that differ only as a formatter would make them have the same `meaning`."""
    tokens = []
    for found in (_HASH_SYNTAX if dialect is Dialect.HASH else _SLASH_SYNTAX).finditer(text):
        kind = found.lastgroup or ""
        if kind == "space":
            tokens.append(Token("", "end", "", found["space"], begins_statement=True))
            break
        spelling = found[kind]
        tokens.append(Token(_key(kind, spelling, dialect), kind, spelling, found["space"]))
    code = [token for token in tokens if token.kind != "comment"]
    partners = _match_brackets(code)
    _mark_statements(code, partners, dialect)
    _mark_optional(code, partners, dialect)
    return _plain_tokens(tokens, dialect)


def meaning(tokens: list[Token]) -> list[tuple[int, str]]:
    return [(token.level, token.key) for token in tokens]


def _key(kind: str, text: str, dialect: Dialect) -> str:
    if kind == "code":
        return text.lower() if text[0].isdigit() else text
    if kind == "comment":
        return "#" + " ".join(text.lstrip("#/").split())
    if text.startswith(('"""', "'''")):
        return '"""' + text[3:-3]
    shell = dialect is Dialect.HASH and _EXPANSION.search(text)
    if dialect is Dialect.COMPILED or text[0] == "`" or shell:
        return text
    return '"' + text[1:-1].replace("\\'", "'").replace('\\"', '"')


def _match_brackets(code: list[Token]) -> dict[int, int]:
    """Each bracket's partner. A stray one has none, so it cannot hide the indents after it."""
    partners = {}
    unclosed: list[int] = []
    for n, token in enumerate(code):
        if token.text in OPENERS:
            unclosed.append(n)
        elif token.text in CLOSERS and unclosed and OPENERS[code[unclosed[-1]].text] == token.text:
            partners[n] = unclosed.pop()
            partners[partners[n]] = n
    return partners


def _mark_statements(code: list[Token], partners: dict[int, int], dialect: Dialect) -> None:
    """Indentation counts outside brackets only: inside them it is the formatter's business."""
    inside: list[str] = []
    widths = [0]
    in_header = False
    for n, token in enumerate(code[:-1]):
        breaks = not n or "\n" in token.space.replace("\\\r", "\\").replace("\\\n", "")
        if breaks and n and dialect is not Dialect.HASH:
            breaks = code[n - 1].text not in _ENDS_MIDWAY and token.text not in _BEGINS_MIDWAY
        if inside:
            token.begins_statement = breaks and inside[-1] == "{" and dialect is not Dialect.HASH
        elif breaks:
            width = len(token.space.rpartition("\n")[2].expandtabs())
            while widths[-1] > width:
                widths.pop()
            if widths[-1] < width:
                widths.append(width)
            token.begins_statement, token.level = True, len(widths)
            in_header = dialect is Dialect.HASH and token.text in _BLOCK_WORDS
            if token.key.startswith('"""'):  # A docstring is indented with the code.
                token.key = "\n".join(map(str.strip, token.key[3:].strip().split("\n")))
        elif in_header and code[n - 1].text == ":":  # `if done: return`
            token.begins_statement, token.level, in_header = True, len(widths) + 1, False
        if n in partners and partners[n] > n:
            inside.append(token.text)
        elif n in partners:
            inside.pop()


def _mark_optional(code: list[Token], partners: dict[int, int], dialect: Dialect) -> None:
    """Punctuation that formatters add and remove at will."""
    commas: list[int] = []
    for n, token in enumerate(code[:-1]):
        if token.text == ";" and dialect is Dialect.SCRIPT:
            empty_body = n - 1 in partners and code[partners[n - 1] - 1].text in _BLOCK_WORDS
            if (code[n + 1].begins_statement or code[n + 1].text == "}") and not empty_body:
                token.kind = "ending"
        elif token.text == "," and commas:
            commas[-1] += 1
        elif n in partners and partners[n] > n:
            commas.append(0)
        elif n in partners:
            start, count = partners[n], commas.pop()
            before = "" if code[start].begins_statement else code[start - 1].text
            trails = code[n - 1].text == "," and code[n - 2].text not in (*OPENERS, ",")
            if trails and not (count == 1 and _is_tuple(before, token.text, dialect)):
                code[n - 1].kind = "space"
            if token.text == ")" and _only_wraps(
                before, n - start - 1, count, code[n + 1], dialect
            ):
                code[start].kind, token.kind = "space", "ending"


def _is_tuple(before: str, closer: str, dialect: Dialect) -> bool:
    """Whether a lone comma in these brackets has meaning, as in `(a,)` and `table[a,]`."""
    if dialect is Dialect.SCRIPT or before == "import":
        return False
    applied = before not in _BEFORE_PYTHON_VALUE and (before[-1].isalnum() or before in CLOSERS)
    return closer == ("]" if applied else ")")


def _only_wraps(before: str, size: int, commas: int, after: Token, dialect: Dialect) -> bool:
    """Whether round brackets enclose a whole value, or an arrow function's one parameter."""
    if not size or dialect is Dialect.COMPILED:
        return False
    if dialect is Dialect.SCRIPT:
        ends = after.begins_statement or after.text == ";"
        return (before in _BEFORE_VALUE and ends and not commas) or (size, after.text) == (1, "=>")
    if commas and before in (",", "assert"):
        return False
    ends = after.begins_statement or after.text in (":", "=", "as")
    return before in _BEFORE_PYTHON_VALUE and (ends or (before, after.text) == ("for", "in"))


def _plain_tokens(tokens: list[Token], dialect: Dialect) -> list[Token]:
    """Fold optional punctuation into the gaps, and the pieces of a split string into one."""
    kept: list[Token] = []
    ending = space = ""
    opening = None
    for token in tokens:
        if token.kind == "ending":
            ending, space = ending + space + token.space + token.text, ""
        elif token.kind == "space":
            space += token.space + token.text
            opening = token if token.begins_statement else opening
        elif dialect is Dialect.HASH and kept and not space and _continues(kept[-1], token):
            kept[-1].text += token.space + token.text
            kept[-1].key += token.key[1:]
        else:
            if opening:
                token.begins_statement, token.level = True, opening.level
            token.ending, token.space = ending, space + token.space
            ending, space, opening = "", "", None
            kept.append(token)
    return kept


def _continues(last: Token, token: Token) -> bool:
    strings = last.kind == token.kind == "string" and last.key[:1] == token.key[:1] == '"'
    wraps = "\n" in token.space and not token.begins_statement
    return strings and wraps and len(last.text) < _LONGEST_JOINED
