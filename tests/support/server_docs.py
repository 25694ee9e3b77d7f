"""The generated part of docs/server.md, and its examples. Run it to write the table anew."""

import inspect
import re
from pathlib import Path

from backtrail.core.commands import COMMANDS

PAGE = Path(__file__).parents[2] / "docs" / "server.md"
_HEAD = "| Command | Arguments | Does |\n"


def up_to_date():
    rows = []
    for name, method in COMMANDS.items():
        given = list(inspect.signature(method).parameters.values())[1:]
        names = (f"`{p.name}`" if p.default is p.empty else f"[`{p.name}`]" for p in given)
        does = " ".join(method.__doc__.split()).replace("|", r"\|")
        rows.append(f"| `{name}` | {' '.join(names)} | {does} |\n")
    return "".join([PAGE.read_text("utf-8").partition(_HEAD)[0], _HEAD, "|---|---|---|\n", *rows])


def examples():
    return re.findall(r"^```\w+\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE)


if __name__ == "__main__":
    PAGE.write_text(up_to_date(), "utf-8")
