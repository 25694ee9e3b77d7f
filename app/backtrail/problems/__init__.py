"""Pure text work: read the errors in a program's output, and write them out again."""

from backtrail.problems.compact import for_model
from backtrail.problems.identity import identity
from backtrail.problems.messages import headline
from backtrail.problems.parsing import parse
from backtrail.problems.places import location, place
from backtrail.problems.unparsing import unparse

__all__ = ["for_model", "headline", "identity", "location", "parse", "place", "unparse"]
