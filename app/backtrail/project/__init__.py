"""One open folder: builds the parts, takes commands and emits events. Every door uses only this."""

from backtrail.agent.run import Terms
from backtrail.project.project import Project

__all__ = ["Project", "Terms"]
