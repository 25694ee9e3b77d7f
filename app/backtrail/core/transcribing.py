"""The command that puts a chat into words."""

import asyncio
from collections.abc import Mapping
from itertools import islice, takewhile

from backtrail.core.base import Base
from backtrail.protocol import messages as m
from backtrail.protocol.checks import CheckRun
from backtrail.protocol.transcript import Entry, Row, Transcript


class Transcribing(Base):
    async def transcript(
        self, chat: int, before: int | None = None, after: int = 0, most: int = 200
    ) -> Transcript:
        """The newest `most` messages between `after` and `before`, as people read them."""
        project, found = self._project, await self._chat(chat)
        later = takewhile(lambda message: message.id > after, reversed(found.branch))
        between = (message for message in later if before is None or message.id < before)
        page, has_earlier = [*islice(between, max(0, most))][::-1], any(between)
        results = (each.body for each in page if isinstance(each.body, m.ToolResult))
        steps = await project.history.steps([result.step for result in results if result.step])
        statuses = {step.id: step.status for step in steps}
        entries = (_entry(message.id, message.body, statuses) for message in page)
        spent = await asyncio.to_thread(project.ledger.since, found, 0)
        waiting = tuple(said.text for said in found.waiting if said == m.Said(said.text))
        return Transcript(tuple(filter(None, entries)), has_earlier, spent.price, waiting)


def _entry(number: int, body: m.Body, statuses: Mapping[int, int | None]) -> Entry | None:
    match body:
        case m.Said(text):
            return Entry(number, "said", text)
        case m.Reply(text, thinking=thinking):
            return Entry(number, "reply", text, thinking, _calls(body))
        case m.Effect() if body.asked:
            return Entry(number, "reply", rows=_calls(body))
        case m.ToolResult():
            return Entry(number, "result", rows=(_result(body, statuses.get(body.step or 0)),))
        case m.Checked(runs):
            return Entry(number, "reply", rows=tuple(_check(body, run) for run in runs))
        case m.Approval():
            return Entry(number, "approval", body.question, body.terms)
        case m.Fork(question=question):
            return Entry(number, "fork", question)
        case m.Answer(text=text) if text:
            return Entry(number, "said", text)
        case m.Checklist(objective, tasks):
            rows = tuple(Row("", task.text, good=task.done or None) for task in tasks)
            return Entry(number, "tasks", objective, rows=rows)
        case m.Notice(summary=text) | m.Paused(text) if text:
            return Entry(number, "note", text)
        case m.Switched(option=option):
            return Entry(number, "note", f"Switched to option {option}")
        case m.Compacted(since=since) if since:
            return Entry(number, "note", "Compacted the chat")
        case m.Returned(str(words), role) if role:
            return Entry(number, "reply", f"The {role}: {words}")
        case m.Ended(trouble) if trouble:
            return Entry(number, "trouble", trouble)
        case m.Ended(value=str(words)) if words:
            return Entry(number, "reply", words)
    return None


def _calls(body: m.Reply | m.Effect) -> tuple[Row, ...]:
    return tuple(Row(*m.describe_call(call), call.id) for call in body.asked)


def _result(result: m.ToolResult, status: int | None) -> Row:
    fault, step = result.fault(status), result.step if result.changed else None
    return Row("", "", result.call, not fault, fault, result.text, step)


def _check(checked: m.Checked, run: CheckRun) -> Row:
    words, good = run.judged(checked.when)
    output = run.output or run.remark
    return Row(f"Check{checked.occasion}", str(run.check), "", good, words, output)
