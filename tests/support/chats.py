"""Scripting and reading a chat."""

import psutil

from backtrail.protocol.messages import Reply, ToolResult

from .strict_server import call, say


def read(path, **more):
    return call("read_file", path=path, **more)


def write(path, content):
    return call("write_file", path=path, content=content)


def offer(*options):
    """Each option is a title and its edits, as (path, old, new)."""
    cards = [
        {
            "title": title,
            "why": f"Because of {title}.",
            "edits": [{"path": path, "old": old, "new": new} for path, old, new in edits],
        }
        for title, *edits in options
    ]
    return call("offer_options", question="Which way?", options=cards)


def bodies(chat, kind):
    return [message.body for message in chat.branch if isinstance(message.body, kind)]


def results(chat):
    return bodies(chat, ToolResult)


def every_call_has_one_result(chat):
    calls = [each.id for reply in bodies(chat, Reply) for each in reply.calls]
    return calls == [result.call for result in results(chat)]


async def outcomes(bench, *calls):
    """The results of calls that the model makes together."""
    await bench.ask(say(*calls), say("Done."))
    return results(bench.chat)[-len(calls) :]


async def outcome(bench, one_call):
    return (await outcomes(bench, one_call))[0]


def everything_heard(server):
    return "\n".join(server.heard(n) for n in range(len(server.requests)))


def process_ids(folder, count):
    """The ids that a command wrote to the file `pids`, once there are `count` of them."""
    words = folder.read("pids").split() if folder.exists("pids") else []
    return [int(word) for word in words] if len(words) == count else None


def all_gone(ids):
    def is_gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, ids))
