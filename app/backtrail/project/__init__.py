"""One open folder: builds the parts, takes commands and emits events."""

from backtrail.project.project import Project
from backtrail.protocol.terms import Terms

__all__ = ["Project", "Terms"]
