"""A reader for each kind of output. The first to accept a line has it: general ones go last."""

from backtrail.problems.readers import (
    annotated,
    c_tests,
    diagnostics,
    fallback,
    go,
    javascript_tests,
    native,
    pytest,
    python,
    scripts,
    stacks,
)

READERS = (
    *pytest.READERS,
    *python.READERS,
    *javascript_tests.READERS,
    *stacks.READERS,
    *go.READERS,
    *native.READERS,
    *c_tests.READERS,
    *scripts.READERS,
    *annotated.READERS,
    *diagnostics.READERS,
    *fallback.READERS,
)
