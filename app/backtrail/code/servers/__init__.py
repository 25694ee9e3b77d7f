"""Language servers. Every call blocks, and may come from any thread."""

from backtrail.code.servers.manager import Servers
from backtrail.code.servers.results import Diagnosis, ServerStatus

__all__ = ["Diagnosis", "ServerStatus", "Servers"]
