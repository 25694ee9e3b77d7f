"""`backtrail usage`."""

import msgspec

from backtrail.cli.console import DONE
from backtrail.cli.session import Session
from backtrail.protocol.spending import COLUMNS, Spend, in_dollars


async def usage(session: Session) -> int:
    statement, budget, token_budget = await session.core.usage(await session.latest_chat())
    data: dict[str, object] = {"budget": budget, "token_budget": token_budget}
    groups = msgspec.structs.asdict(statement)
    data |= _data(msgspec.structs.asdict(groups.pop("totals")))
    data |= {name: _data(rows) for name, rows in groups.items()}
    tables = statement.tables
    width = max(len(name) for title, rows in tables.items() for name in (title, *rows))
    lines = []
    for title, rows in tables.items():
        for name, cells in ((title, COLUMNS), *((n, spend.cells) for n, spend in rows.items())):
            lines.append(name.ljust(width) + "".join(f"  {cell:>8}" for cell in cells))
        lines.append("")
    lines.append(
        f"A turn pauses at {in_dollars(budget)}, or at {token_budget:,} tokens"
        " where the price is unknown."
    )
    session.report(data, "\n".join(lines))
    return DONE


def _data(rows: dict[str, Spend]) -> dict[str, object]:
    return {
        name: msgspec.structs.asdict(spend) | {"cost": spend.cost, "cache_share": spend.cache_share}
        for name, spend in rows.items()
    }
