"""Where commands run, and which of them need the person's word."""

import asyncio
import os
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec.structs import replace

from backtrail.processes.commands import Command, environment
from backtrail.processes.jobs import Jobs
from backtrail.processes.prefixes import is_shadowed, starts_with
from backtrail.processes.sandbox import Confinement, Layout, Overlaid, Sandbox, support
from backtrail.processes.sandbox.layout import is_made
from backtrail.protocol.events import Event, JobsChanged, PermissionsChanged
from backtrail.protocol.models import KEY_VARIABLES
from backtrail.protocol.permissions import Access, Grant, Job, Permissions
from backtrail.store.database import Database
from backtrail.timeline.timeline import Timeline


class Shell:
    def __init__(
        self, timeline: Timeline, database: Database, emit: Callable[[Event], None]
    ) -> None:
        self._timeline, self._database, self._emit = timeline, database, emit
        self.permissions = database.get("permissions", Permissions) or Permissions()
        self.private: Path = database.path.parent / "sandbox"
        self.sandbox = Sandbox(timeline.root, self.private, self._layout)
        self.jobs = Jobs(self._tell_jobs)
        self.mask = timeline.secrets.mask

    def permit(self, permissions: Permissions) -> None:
        self._database.put("permissions", permissions)
        self.permissions = permissions
        self._emit(PermissionsChanged(permissions))

    def remember(self, grant: Grant) -> None:
        grants = tuple(dict.fromkeys((*self.permissions.grants, grant)))
        self.permit(replace(self.permissions, grants=grants))

    def granted(self, command: str) -> set[Access] | None:
        """The access that the person always allows this command; None if it has no grant."""
        grants = [g for g in self.permissions.grants if starts_with(command, g.prefix)]
        if not grants or is_shadowed(command, self._timeline.root):
            return None
        return {access for grant in grants for access in grant.access}

    def must_ask(self, command: str, access: Collection[Access], approve_all: bool) -> bool:
        """Blocks. `approve_all` covers commands in the project, and no way out of the sandbox."""
        granted = self.granted(command)
        if not support().sandbox:
            return granted is None and not approve_all
        if not (granted and "all" in granted) and not set(access) <= (granted or set()):
            return True
        return self.permissions.mode == "review" and granted is None and not approve_all

    def confinement(self, access: Collection[Access] = ()) -> Confinement | None:
        """Blocks. None where there is no sandbox, or the person has lifted it."""
        if "all" in access or not support().sandbox:
            return None
        self._timeline.tracker.indexed.result()  # the sandbox needs every ignored folder
        return self.sandbox.confine(access)

    def overlay(
        self, files: Mapping[str, Overlaid], access: Collection[str]
    ) -> AbstractContextManager[Confinement]:
        """Blocks."""
        self._find_secrets()
        return self.sandbox.overlay(files, access)

    def variables(self, folder: str = "") -> dict[str, str]:
        return environment(self._timeline.root, KEY_VARIABLES, folder)

    async def command(
        self,
        text: str,
        folder: str = "",
        access: Collection[Access] = (),
        more: Mapping[str, str] = {},
    ) -> Command:
        def make() -> Command:
            self._timeline.tracker.catch_up()  # of folders that were ignored just now too
            self._find_secrets()
            confinement = self.confinement({*access, *(self.granted(text) or ())})
            where = self._timeline.root / folder
            return Command(text, where, {**self.variables(folder), **more}, confinement)

        await asyncio.wrap_future(self._timeline.tracker.indexed)
        return await asyncio.to_thread(make)

    def _find_secrets(self) -> None:
        """A command can print a file from an ignored folder, which the timeline never lists."""
        root, folders = self._timeline.root, self._timeline.tracker.index.ignored_folders()
        self._timeline.secrets.search(folders, lambda folder: is_made(root / folder))

    def _layout(self) -> Layout:
        tracker, root = self._timeline.tracker, self._timeline.root
        seen = sorted({"", *tracker.scanner.ignores.repositories})
        repositories = [folder for folder in seen if os.path.lexists(root / folder / ".git")]
        return Layout(tracker.index.ignored_folders(), repositories)

    def _tell_jobs(self) -> None:
        running = self.jobs.running()
        self._emit(JobsChanged(tuple(Job(number, command.text) for number, command in running)))
