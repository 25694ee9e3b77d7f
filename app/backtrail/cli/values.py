"""Reading the values of options, each with its own complaint."""

import argparse
import math
import re
from collections.abc import Callable
from contextlib import suppress

_LONGEST_RANGE = 1_000_000


def whole(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not re.fullmatch(r"\d{1,15}", text) or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least}")
        return int(text)

    return number


def port_number(text: str) -> int:
    if (port := whole(0)(text)) > 65_535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port: the highest is 65535")
    return port


def option(text: str) -> int | str:
    return text if text == "best" else whole(1)(text)


def step_range(text: str) -> range:
    found = re.fullmatch(r"(\d{1,15})(?:\.\.(\d{1,15}))?", text)
    steps = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
    if not 0 < len(steps) <= _LONGEST_RANGE:
        raise argparse.ArgumentTypeError(f"{text!r} is not a step's id, or a range such as 3..7")
    return steps


def dollars(text: str) -> float:
    with suppress(ValueError):
        if 0 < (amount := float(text.removeprefix("$"))) < math.inf:
            return amount
    raise argparse.ArgumentTypeError(f"{text!r} is not an amount above 0, such as 2.50")


def words(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty; say what you want")
    return text
