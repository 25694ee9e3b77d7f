"""An error with its locations, whether from a traceback, a compiler or a language server."""

from backtrail.protocol.value import Value


class Frame(Value, frozen=True):
    file: str  # as it was printed; from a language server, relative to the project
    line: int | None = None  # from 1
    column: int | None = None  # from 1
    function: str = ""
    code: str = ""  # the source line, if it was printed


class Problem(Value, frozen=True):
    kind: str  # "KeyError", "TS2322", "E0308"; may be empty
    message: str
    frames: tuple[Frame, ...] = ()  # outermost first
    causes: tuple["Problem", ...] = ()
    language: str = ""
    tool: str = ""  # what reported it
    test: str = ""  # the failing test's name, if it is one
    advice: bool = False  # from a checker that the project did not configure: never a verdict
    in_editor: bool = False  # its lines are those of an editor's buffer
