"""Forks, in a terminal: trying, showing and answering them."""

from backtrail.cli.console import DONE, agrees, ask, has_terminal, warn
from backtrail.cli.session import Overtaken, Session, without
from backtrail.core import attending
from backtrail.protocol.errors import BacktrailError, WrongUsage
from backtrail.protocol.plans import Choose, Request, Rewind, Switch
from backtrail.protocol.replies import Card, Cards
from backtrail.protocol.terms import Wishes


async def answer(session: Session, fork: int, wishes: Wishes) -> bool:
    """Whether it was answered: by --choose, or on the terminal."""
    core, wanted = session.core, getattr(session.arguments, "choose", None)
    if isinstance(wanted, int):
        await core.choose(fork, wanted)
        return True

    async def agrees_to_trials(terms: str) -> bool:
        return await session.unless_answered(fork, agrees(f"{terms}\nTry the options?"))

    shown = await attending.tried(core, fork, wishes, agrees_to_trials, warn, _name_duration)
    if not shown.is_open:
        raise Overtaken
    if wanted == "best":
        for number, card in enumerate(shown.cards, 1):
            if card.verdict == "passed":
                warn(f"· Option {number} {card.result}")
                await core.choose(fork, number)
                return True
        warn("No option has passed its trial.")
    if not has_terminal():
        return False
    warn(text_of(shown))
    numbers = [str(number) for number in range(1, len(shown.cards) + 1)]
    prompt = f"Which? [1 to {len(numbers)}, or a message]" if numbers else "Your answer:"
    while (words := await session.unless_answered(fork, ask(prompt))).isdigit() and numbers:
        if words in numbers:
            await core.choose(fork, int(words))
            return True
        warn(f"There is no option {words}.")
    return bool(words and await core.say(words, shown.chat, wishes, question=fork))


async def _name_duration(shown: Cards) -> None:
    if shown.duration and not shown.consent:
        warn(f"Trying the options.{shown.duration}")


async def options(session: Session) -> int:
    if fork := await session.core.latest_fork():
        shown = await session.core.cards(fork)
        session.report(list(map(card_data, shown.cards)), text_of(shown))
    else:
        session.report([], "There has been no fork.")
    return DONE


async def switch_request(session: Session) -> Request:
    if (fork := await session.core.latest_fork()) is None:
        raise BacktrailError("There has been no fork, so there is nothing to switch.")
    shown, option = await session.core.cards(fork), session.arguments.option
    if option > len(shown.cards):
        raise WrongUsage(f"This fork has no option {option}.", "See `backtrail options`.")
    if shown.is_open:
        return Choose(shown.chat, option)
    return Rewind(fork) if session.arguments.new_branch else Switch(fork, option)


def card_data(card: Card) -> dict[str, object]:
    problems = [problem.message for problem in card.trial.problems]
    return without(card, "trial") | {"out_of_date": card.trial.out_of_date, "problems": problems}


def text_of(shown: Cards) -> str:
    parts = [shown.question]
    for number, card in enumerate(shown.cards, 1):
        marks = "".join(f" [{mark}]" for mark in (card.result, "chosen" * card.chosen) if mark)
        parts.append(f"{number}. {card.title}{marks}\n{card.why}\n{card.diff}".rstrip())
    return "\n\n".join(parts)
