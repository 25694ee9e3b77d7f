"""`backtrail prompts`, `notes` and `plugins`."""

from msgspec.structs import asdict

from backtrail.cli.console import DONE, FAILED
from backtrail.cli.session import Session, without


async def prompts(session: Session) -> int:
    entries, faults = await session.core.prompts()
    width = max((len(entry.name) for entry in entries), default=0)
    lines = [
        f"/{each.name:<{width}}  {each.scope:<8} {each.kind:<6}  {each.description[:100]}"
        + f" (variants: {', '.join(each.variants)})" * bool(each.variants)
        for each in entries
    ]
    data = {"prompts": [*map(asdict, entries)], "faults": [without(f, "text") for f in faults]}
    session.report(data, "\n".join([*lines, *(fault.text for fault in faults)]))
    return FAILED if faults else DONE


async def notes(session: Session) -> int:
    personal, team = await session.core.notes()
    parts = ("Your notes", personal), ("The team's notes", team)
    shown = (f"{title} ({each.file})\n{each.text.strip() or 'None.'}" for title, each in parts)
    session.report({"personal": asdict(personal), "team": asdict(team)}, "\n\n".join(shown))
    return DONE


async def plugins(session: Session) -> int:
    given, lines = session.arguments, []
    if name := given.trust or given.distrust:
        await session.core.trust_plugin(name, bool(given.trust))
    for each in (found := await session.core.plugins()):
        lines.append(f"{each.state:9}{each.name} ({each.file or each.origin})")
        how = f"Read it, then run `backtrail plugins --trust {each.name}`."
        lines.append(" " * 9 + (how if each.state == "waiting" else each.problem or each.summary))
    session.report([without(each, "summary") for each in found], "\n".join(lines))
    return FAILED if any(each.state == "skipped" for each in found) else DONE
