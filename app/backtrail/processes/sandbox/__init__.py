"""Confining commands with bubblewrap. docs/sandbox.md says what is and is not confined."""

from backtrail.processes.sandbox.access import hint
from backtrail.processes.sandbox.bubblewrap import Support, support
from backtrail.processes.sandbox.confinement import Confinement
from backtrail.processes.sandbox.layout import Layout
from backtrail.processes.sandbox.sandbox import Sandbox, end_leftovers
from backtrail.processes.sandbox.staging import Overlaid

__all__ = [
    "Confinement",
    "Layout",
    "Overlaid",
    "Sandbox",
    "Support",
    "end_leftovers",
    "hint",
    "support",
]
