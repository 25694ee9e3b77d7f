"""What the manager answers."""

from typing import Literal

from backtrail.protocol.problems import Problem
from backtrail.protocol.value import Value

State = Literal["idle", "starting", "running", "busy", "failed", "missing", "untrusted"]


class Diagnosis(Value, frozen=True):
    problems: tuple[Problem, ...] = ()
    pending: tuple[str, ...] = ()  # paths of which nothing is known yet: they are not clean


class ServerStatus(Value, frozen=True):
    name: str
    state: State
    detail: str = ""
