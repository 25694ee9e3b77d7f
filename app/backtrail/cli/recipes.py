"""`backtrail recipes`."""

from msgspec.structs import asdict

from backtrail.cli.console import DONE, FAILED, agrees, warn
from backtrail.cli.session import Session, without
from backtrail.protocol.errors import BacktrailError, NeedsConsent


async def recipes(session: Session) -> int:
    given, core = session.arguments, session.core
    if given.source:
        await _import(session)
    if given.draft:
        name, text = await core.draft_recipe(await session.latest_chat())
        session.report({"name": name, "text": text}, text)
        return DONE
    if given.show:
        entry = await core.recipe(given.show)
        session.report(asdict(entry), entry.text)
        return FAILED if entry.fault else DONE
    if name := given.allow or given.disallow:
        await core.allow_recipe(name, bool(given.allow))
    entries = await core.recipes()
    width = max(len(entry.name) for entry in entries)
    lines = [
        f"{entry.name:<{width}}  {entry.origin:<8}  "
        + (f"FAULT {entry.fault}" if entry.fault else entry.title)
        + "  (automatic)" * entry.automatic
        for entry in entries
    ]
    session.report([without(entry, "text") for entry in entries], "\n".join(lines))
    only_listed = not (given.source or given.allow or given.disallow)
    return FAILED if only_listed and any(entry.fault for entry in entries) else DONE


async def _import(session: Session) -> None:
    given = session.arguments
    entry = await session.core.read_recipe(str(given.source.absolute()))
    if entry.fault:
        raise BacktrailError(entry.fault)
    warn(entry.text)
    if not (given.yes or await agrees("Import this recipe?")):
        raise NeedsConsent("The recipe was not imported.", "Read it, and pass --yes.")
    warn(f"Saved as {await session.core.save_recipe(entry.name, entry.text, given.personal)}")
