"""Turning a command into the bubblewrap call that runs it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from backtrail.processes.sandbox.bubblewrap import Namespaces, isolation, program
from backtrail.processes.sandbox.caches import Caches
from backtrail.processes.sandbox.hiding import DEAD_VARIABLES, hide
from backtrail.processes.sandbox.mounts import Mounts
from backtrail.processes.sandbox.temporary import own_tmp


@dataclass(frozen=True)
class Confinement:
    """Made by a `Sandbox`. Any number of commands may run in one."""

    root: Path
    private: Path
    tmp: Path
    access: frozenset[str]
    project: Mounts
    namespaces: Namespaces
    trial: bool = False

    @contextmanager
    def call(
        self, text: str, folder: Path, given: Mapping[str, str]
    ) -> Iterator[tuple[list[str], dict[str, str]]]:
        """The arguments and variables that run `text`. Leave it once the command has ended."""
        network = "network" in self.access
        entry = self.namespaces.entry(host_network=network)
        folder = folder.resolve(strict=True)
        variables = {name: value for name, value in given.items() if name not in DEAD_VARIABLES}
        with ExitStack() as cleanup:
            mounts = Mounts()
            changed = own_tmp(mounts, self.tmp, self.root, text, variables)
            caches = Caches(self.root, self.private, network, self.trial)
            changed |= caches.provide(mounts, variables, cleanup)
            mounts.update(self.project)
            hide(mounts, variables, self.private / "masks", network)
            sandbox = [program("bwrap"), *isolation(), *mounts.arguments(), "--chdir", str(folder)]
            yield [*entry, *sandbox, program("bash"), "-c", text], variables | changed

    def missed_a_mask(self, call: Sequence[str], complaint: str) -> bool:
        """Whether bubblewrap gave up because a socket that it was to cover had just closed."""
        masks = str(self.private / "masks")
        return any(s.startswith(masks) and f"{at}:" in complaint for s, at in pairwise(call))
