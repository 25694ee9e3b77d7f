"""A problem in the form that its language prints, which `parse` reads back."""

from collections.abc import Callable, Iterator
from textwrap import indent

from backtrail.problems.messages import hanging, headline
from backtrail.problems.places import place
from backtrail.protocol.problems import Frame, Problem

Form = Callable[[Problem], Iterator[str]]


def unparse(problem: Problem) -> str:
    """The test's name is not part of it, unless nothing else is known."""
    if not (problem.kind or problem.message or problem.frames):
        return f"FAILED {problem.test}\n"
    form = _FORMS.get(problem.tool, _diagnostic) if problem.frames else _unplaced
    return "".join(f"{line}\n" for line in form(problem))


def _unplaced(problem: Problem) -> Iterator[str]:
    yield hanging(f"error{f'[{problem.kind}]' * bool(problem.kind)}: {problem.message}".rstrip())


def _python(problem: Problem) -> Iterator[str]:
    if problem.kind.endswith("ExceptionGroup") and problem.causes:
        yield "  + Exception Group Traceback (most recent call last):"
        yield indent("\n".join(list(_traceback(problem))[1:]), "  | ")
        for number, member in enumerate(problem.causes, 1):
            yield f"  {'+-' if number == 1 else '  '}+---------------- {number} ----------------"
            yield indent("\n".join(_traceback(member)), "    | ")
        yield "    +------------------------------------"
        return
    for cause in reversed(problem.causes):
        yield from _traceback(cause)
        yield "\nThe above exception was the direct cause of the following exception:\n"
    yield from _traceback(problem)


def _traceback(problem: Problem) -> Iterator[str]:
    if problem.frames:
        yield "Traceback (most recent call last):"
    for frame in problem.frames:
        yield f'  File "{frame.file}", line {frame.line or 0}' + _prefixed(", in ", frame.function)
        if frame.code:
            yield f"    {frame.code}"
    yield hanging(headline(problem))


def _prefixed(prefix: str, text: str) -> str:
    return prefix + text if text else ""


def _stack(cause_mark: str, written: Callable[[Frame], str]) -> Form:
    def form(problem: Problem) -> Iterator[str]:
        for number, error in enumerate((problem, *problem.causes)):
            yield cause_mark * bool(number) + hanging(headline(error))
            yield from map(written, reversed(error.frames))

    return form


def _javascript_frame(frame: Frame) -> str:
    return (
        f"    at {frame.function} ({place(frame)})" if frame.function else f"    at {place(frame)}"
    )


def _go(problem: Problem) -> Iterator[str]:
    if not problem.kind:
        yield from _diagnostic(problem)
        return
    yield hanging(headline(problem), "\t")
    yield "\ngoroutine 1 [running]:"
    for frame in reversed(problem.frames):
        yield f"{frame.function}(...)\n\t{place(frame)}"


def _rust_panic(problem: Problem) -> Iterator[str]:
    yield f"thread 'main' panicked at {place(problem.frames[-1])}:\n{hanging(problem.message)}"
    if problem.frames[-1].function:
        yield "stack backtrace:"
        for number, frame in enumerate(reversed(problem.frames)):
            yield f"{number:4}: {frame.function}\n             at {place(frame)}"


def _sanitizer(problem: Problem) -> Iterator[str]:
    yield hanging(f"==1==ERROR: {headline(problem)}")
    for number, frame in enumerate(reversed(problem.frames)):
        yield f"    #{number} 0x0 in {frame.function} {place(frame)}"


def _ruby(problem: Problem) -> Iterator[str]:
    for error in (problem, *problem.causes):
        first, feed, detail = hanging(error.message).partition("\n")
        for number, frame in enumerate(reversed(error.frames)):
            where = f"{place(frame)}:in '{frame.function}'"
            yield f"\tfrom {where}" if number else f"{where}: {first} ({error.kind}){feed}{detail}"


def _php(problem: Problem) -> Iterator[str]:
    last = problem.frames[-1]
    if problem.kind.endswith(" error"):
        yield f"PHP {problem.kind}:  {problem.message} in {last.file} on line {last.line}"
        return
    for number, error in enumerate((*reversed(problem.causes), problem)):
        *callers, thrown = error.frames
        start = "\nNext" if number else "PHP Fatal error:  Uncaught"
        yield f"{start} {hanging(headline(error))} in {place(thrown)}\nStack trace:"
        for depth, frame in enumerate(reversed(callers)):
            yield f"#{depth} {frame.file}({frame.line}): {error.frames[-1 - depth].function}()"
        yield f"#{len(callers)} {{main}}"
    yield f"  thrown in {last.file} on line {last.line}"


def _perl(problem: Problem) -> Iterator[str]:
    said = problem.message
    for number, frame in enumerate(reversed(problem.frames)):
        yield f"{said} at {frame.file} line {frame.line}" + "." * (number == 0)
        said = f"\t{frame.function or 'require'}() called"


def _lua(problem: Problem) -> Iterator[str]:
    yield f"lua: {place(problem.frames[-1])}: {hanging(problem.message)}"
    if problem.frames[-1].function:
        yield "stack traceback:"
        yield from (f"\t{place(frame)}: in {frame.function}" for frame in reversed(problem.frames))


def _shell(problem: Problem) -> Iterator[str]:
    yield f"{problem.frames[-1].file}: line {problem.frames[-1].line}: {problem.message}"


def _linker(problem: Problem) -> Iterator[str]:
    yield f"{problem.frames[-1].file}:(.text): {problem.message}"


def _annotated(problem: Problem) -> Iterator[str]:
    first, *detail = problem.message.split("\n")
    yield f"error{f'[{problem.kind}]' * bool(problem.kind)}: {first}"
    for number, frame in enumerate(reversed(problem.frames)):
        yield f" {':::' if number else '-->'} {place(frame)}"
    yield from (f"  = {line}" for line in detail)


def _typescript(problem: Problem) -> Iterator[str]:
    frame = problem.frames[-1]
    yield f"{frame.file}({frame.line},{frame.column or 1}): error {hanging(headline(problem))}"


def _diagnostic(problem: Problem) -> Iterator[str]:
    yield from (f"{place(frame)}:   required from here" for frame in problem.frames[-2::-1])
    first, feed, detail = hanging(problem.message).partition("\n")
    kind = f"  [{problem.kind}]" * bool(problem.kind)
    yield f"{place(problem.frames[-1])}: error: {first}{kind}{feed}{detail}"


_FORMS: dict[str, Form] = {
    **dict.fromkeys(("python", "pytest", "unittest"), _python),
    **dict.fromkeys(
        ("node", "jest", "vitest", "mocha", "tap"), _stack("  [cause]: ", _javascript_frame)
    ),
    **dict.fromkeys(("go", "go test"), _go),
    **dict.fromkeys(("rustc", "ruff", "ty"), _annotated),
    "java": _stack("Caused by: ", lambda frame: f"\tat {frame.function}({place(frame)})"),
    "dotnet": _stack("Caused by: ", lambda f: f"   at {f.function} in {f.file}:line {f.line}"),
    "rust": _rust_panic,
    "sanitizer": _sanitizer,
    "ruby": _ruby,
    "php": _php,
    "perl": _perl,
    "lua": _lua,
    "shell": _shell,
    "tsc": _typescript,
    "ld": _linker,
}
