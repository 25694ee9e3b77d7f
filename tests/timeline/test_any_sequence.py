"""Any mix of actions: every recorded state comes back, and no line of mine goes unasked.

The suite runs it briefly, with fixed seeds. TIMELINE_EXAMPLES=1000 runs it long, with new ones.
"""

import asyncio
import itertools
import os
import re
import shutil
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from backtrail.protocol.errors import BacktrailError
from backtrail.protocol.messages import Said
from backtrail.protocol.plans import Choices, Redo, Restore, Rewind, Undo
from backtrail.protocol.steps import Hunk
from backtrail.store.database import StoreError
from backtrail.timeline import recorder
from backtrail.timeline.hints import Hints
from support.harness import edit, run
from support.timeline_bench import TimelineBench

EXAMPLES = int(os.environ.get("TIMELINE_EXAMPLES", 0))
PATHS = st.sampled_from(["a", "b", "d/a", "d/c", "d", "e/f/g"])
NUMBERS = st.integers(0, 99)
COMMANDS = st.sampled_from(
    [
        "rm -r {0}",
        "mkdir -p $(dirname {1}); mv -T {0} {1}",
        "echo command {2} >> {0}",
        "rm -r {0}; mkdir -p {0}",
        "chmod +x {0}; echo command {2} > {1}",
        "rm -r {0}; ln -s nowhere {0}",
        r"printf '\0{2}' > {0}",
    ]
)


def pick(items, number):
    return items[-1 - number % len(items)]


class Machine(RuleBasedStateMachine):
    def __init__(self, place, server):
        super().__init__()
        self.place, self.runner, self.serial = place, asyncio.Runner(), itertools.count()
        self.bench, self.wait = TimelineBench(place / "shop", server), self.runner.run
        text = {p: "".join(f"start {p} {n}\n" for n in range(6)) for p in ("a", "b", "d/c")}
        self.wait(self.bench.start(text))
        self.states = {0: self.bench.snapshot()}  # the folder after each step
        self.unrecorded = False
        # A line that I or a command removed may go again, when I ask to have that step back.
        self.written, self.once_removed = set(), set()

    def steps(self):
        return self.wait(self.bench.steps(commands=True))

    def lines_of(self, path):
        file = self.bench.root / path
        return file.read_text().splitlines(keepends=True) if file.is_file() else []

    def my_lines(self):
        files = (state[0] for state in self.bench.snapshot().values() if isinstance(state, tuple))
        return set(re.findall(rb"mine \d+", b"\n".join(files)))

    @rule(path=PATHS, at=NUMBERS, replaces=st.booleans(), pauses=st.booleans())
    def i_save(self, path, at, replaces, pauses):
        lines = self.lines_of(path)
        at %= len(lines) + 1
        lines[at : at + replaces] = [f"mine {next(self.serial)}\n"]
        with suppress(OSError):  # a folder or a file is in the way
            self.bench.write(path, "".join(lines))
        self.written |= self.my_lines()
        self.unrecorded = True
        if pauses:
            self.catch_up()

    @rule(old=PATHS, new=PATHS)
    def i_rename(self, old, new):
        if not self.bench.exists(new):
            with suppress(OSError):
                os.rename(self.bench.root / old, self.bench.root / new)
            self.unrecorded = True

    @rule(path=PATHS, at=NUMBERS)
    def the_model_edits(self, path, at):
        lines, new = self.lines_of(path), f"model {next(self.serial)}\n"
        old, mine = pick(lines or [""], at), self.my_lines()
        self.wait(self.bench.model_does(edit(path, old, old * ("mine" in old) + new)))
        assert self.my_lines() >= mine

    @rule(command=COMMANDS, one=PATHS, other=PATHS)
    def a_command_runs(self, command, one, other):
        before = self.bench.snapshot()
        step = self.wait(self.bench.model_does(run(command.format(one, other, next(self.serial)))))
        after = self.bench.snapshot()
        changed = {p for p in before | after if before.get(p, 0) != after.get(p, 0)}
        assert {change.path for change in step.changes} == changed

    @rule(request=st.sampled_from([Undo(), Redo()]))
    def i_undo_or_redo_the_latest(self, request):
        self.carry_out(request)

    @rule(which=NUMBERS, part=st.sampled_from(["all", None, 1]), force=st.booleans())
    def i_undo_any(self, which, part, force):
        if steps := [step for step in self.steps() if step.changes]:
            step = pick(steps, which)
            hunks = () if part == "all" else (Hunk(pick(step.paths, which), part),)
            self.carry_out(Undo((step.id,), hunks), force)

    @rule(which=NUMBERS)
    def i_rewind(self, which):
        if chat := self.bench.chat:
            asked = [m.parent for m in chat.messages() if isinstance(m.body, Said)]
            self.carry_out(Rewind(pick(asked + [m.id for m in chat.tips()], which)))

    @rule(which=NUMBERS)
    def i_restore(self, which):
        self.restore(pick(sorted(self.states), which))

    @rule()
    def i_reopen(self):
        steps = self.steps()
        self.wait(self.bench.reopen())
        assert self.steps()[: len(steps)] == steps
        assert self.unrecorded or self.steps() == steps

    def carry_out(self, request, force=False):
        """Settles conflicts for mine, unless `force`. Returns whether there was anything to do."""
        project, before, mine = self.bench.project, self.bench.snapshot(), self.my_lines()
        self.once_removed |= self.written - mine
        try:
            plan = self.wait(project.plan(request))
            choices = Choices()
            while plan.conflicts:
                paths = choices.keep_mine | {conflict.path for conflict in plan.conflicts}
                assert paths != choices.keep_mine
                choices = Choices(keep_mine=paths, take_back=paths if force else frozenset())
                plan = self.wait(project.plan(request, choices))
        except StoreError:
            raise
        except BacktrailError:
            return False
        assert self.bench.snapshot() == before
        named = self.wait(project.history.steps(getattr(request, "steps", ())))
        step = self.wait(project.commit(plan, confirmed=True))
        if not (force or plan.confirm or any(each.author == "human" for each in named)):
            assert self.my_lines() >= mine - self.once_removed
        if step.changes:  # every undo can be undone
            undo = self.wait(project.plan(Undo((step.id,))))
            assert not undo.conflicts
            flipped = {(c.path, c.after, c.before) for c in undo.step.changes}
            assert flipped == {(c.path, c.before, c.after) for c in step.changes}
        return True

    def restore(self, point):
        if not self.carry_out(Restore(point)):
            assert point == len(self.steps())
        assert self.bench.snapshot() == self.states[point]

    def catch_up(self):
        self.wait(self.bench.caught_up())
        self.unrecorded = False

    @invariant()
    def note_the_state(self):
        newest, now = len(self.steps()), self.bench.snapshot()
        if newest not in self.states:
            self.states[newest], self.unrecorded = now, False
        assert self.unrecorded or self.states[newest] == now

    def teardown(self):
        try:
            self.catch_up()
            self.note_the_state()
            for point in sorted(self.states):
                self.restore(point)
        finally:
            self.wait(self.bench.close())
            self.runner.close()
            shutil.rmtree(self.place)


@pytest.mark.timeout(120 + 2 * EXAMPLES)
def test_every_state_comes_back_and_no_line_of_mine_goes_unasked(tmp_path, server, monkeypatch):
    monkeypatch.setenv("BACKTRAIL_HOME", str(tmp_path / "run/home"))
    monkeypatch.setattr(Hints, "QUIET_SECONDS", 600)
    monkeypatch.setattr(Hints, "LONGEST_SECONDS", 600)
    monkeypatch.setattr(recorder, "CERTAIN_SECONDS", 600)
    run_state_machine_as_test(
        lambda: Machine(tmp_path.resolve() / "run", server),
        settings=settings(
            max_examples=EXAMPLES or 15,
            stateful_step_count=30,
            derandomize=not EXAMPLES,
            database=None,
            deadline=None,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        ),
    )
