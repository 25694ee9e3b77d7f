"""What requests have used, and the cap on it. Rewinding or branching refunds nothing."""

import asyncio
import datetime
import json
import threading
import time
from collections.abc import Callable

from backtrail.agent.threads import to_the_end
from backtrail.chat.branch import Branch
from backtrail.chat.tree import Chat
from backtrail.models import prices
from backtrail.protocol.errors import OverBudget
from backtrail.protocol.messages import Body, Message, Prompt, Reply, Said, Usage, starts_turn
from backtrail.protocol.models import ModelChoice
from backtrail.protocol.spending import Spend, Statement, Totals, in_dollars
from backtrail.settings.config import Settings
from backtrail.settings.paths import home
from backtrail.store.tries import Tries, Try

_CHARACTERS = 5  # to a token: more than is usual, so that an estimate errs low
_CACHE_SECONDS = 3_600  # after this, a prefix is taken to be cold
_DAYS = 30


class Ledger:
    def __init__(self, settings: Callable[[], Settings]) -> None:
        self.settings, self.tries = settings, Tries(home() / "usage.db")
        self.listeners: list[Callable[[], object]] = []  # each hears of every try, on the loop
        self._adopted: set[str] = set()
        self._adopting = threading.Lock()

    def account(
        self, chat: Chat | None, budget: float, purpose: str, token_budget: int | None = None
    ) -> "Account":
        """`purpose` is a role, or such as "compaction" or "warm-up"."""
        return Account(self, chat, budget, token_budget or self.settings().token_budget, purpose)

    def totals(self, chat: Chat | None) -> Totals:
        """Blocks."""
        key = self.key_of(chat)
        today = self.tries.total("time >= ?", _midnight(0))
        if not (chat and key):
            return Totals(today=today)
        turn = self.tries.total("chat = ? AND turn = ?", key, chat.turn)
        return Totals(turn, self.tries.total("chat = ?", key), today)

    def since(self, chat: Chat, when: float) -> Spend:
        """Blocks."""
        return self.tries.total("chat = ? AND time >= ?", self.key_of(chat), when)

    def statement(self, chat: Chat | None) -> Statement:
        """Blocks."""
        totals, key, by = self.totals(chat), self.key_of(chat), self.tries.by
        lately = "time >= ?", _midnight(_DAYS - 1)
        own = by("purpose", "chat = ?", key) if key else {}
        return Statement(
            totals, own, by("purpose", *lately), by("model", *lately), by("day", *lately)
        )

    def key_of(self, chat: Chat | None) -> str:
        """Its name among all projects' chats. Blocks, to enter a chat from before the ledger."""
        if not (chat and chat.branch):
            return ""
        key = f"{chat.id}-{chat.branch[0].time:.6f}"
        with self._adopting:
            if key not in self._adopted and not self.tries.total("chat = ?", key).requests:
                self.tries.add(_stored_tries(key, chat.messages()))
            self._adopted.add(key)
        return key


class Account:
    """The meter of one request. It shares the cap of its chat's present turn, if it has one."""

    def __init__(
        self, ledger: Ledger, chat: Chat | None, budget: float, token_budget: int, purpose: str
    ) -> None:
        self._ledger, self._chat, self._budget, self._purpose = ledger, chat, budget, purpose
        self._token_budget, branch = token_budget, chat.branch if chat else Branch()
        self._turn = chat.turn if chat else None
        self._allowance = renewal.id if (renewal := branch.newest(_renews)) else None
        self._own, self._expected = Spend(), 0

    async def allow(self, choice: ModelChoice, prompt: Prompt) -> None:
        await asyncio.to_thread(self._allow, choice, prompt)

    async def count(self, choice: ModelChoice, usage: Usage) -> None:
        await to_the_end(self._count, choice, usage)
        for listener in self._ledger.listeners:
            listener()

    def _allow(self, choice: ModelChoice, prompt: Prompt) -> None:
        ledger, spent, is_warm = self._ledger, self._own, False
        if key := ledger.key_of(self._chat):
            spent = ledger.tries.total("chat = ? AND allowance IS ?", key, self._allowance)
            lately = "chat = ? AND model = ? AND time > ?"
            since = time.time() - _CACHE_SECONDS
            is_warm = bool(ledger.tries.total(lately, key, str(choice), since).input)
        least = _least_usage(prompt, is_warm)
        self._expected = least.input
        if (cost := prices.cost(choice, least)) is None:
            cap = self._token_budget
            _hold(spent.unpriced_tokens, least.input, cap, "token budget", "{:,.0f} tokens".format)
        elif cost:
            _hold(spent.dollars, cost, self._budget, "budget", in_dollars)

    def _count(self, choice: ModelChoice, usage: Usage) -> None:
        ledger, tokens = self._ledger, usage.input + usage.output
        cost = prices.cost(choice, usage) if usage.cost is None else usage.cost
        if not tokens and prices.cost(choice, Usage(input=1)) is not None:
            cost = 0  # it was turned away
        # A server that reports no counts must still meet the cap.
        unpriced = (tokens or self._expected) if cost is None else 0
        place = time.time(), ledger.key_of(self._chat), self._turn, self._allowance
        counts = usage.input, usage.output, usage.cache_read
        ledger.tries.add([Try(*place, self._purpose, str(choice), *counts, cost, unpriced)])
        self._own += Spend(1, *counts, cost or 0, int(cost is None), unpriced)


def _hold(spent: float, least: float, cap: float, name: str, words: Callable[[float], str]) -> None:
    if least > cap:
        raise OverBudget(
            f"The next request alone needs at least {words(least)}, and the {name} for a turn is"
            f" {words(cap)}. Raise the {name} to go on."
        )
    if spent + least > cap:
        coming = f" The next request needs at least {words(least)}." * (spent < cap)
        raise OverBudget(
            f"This turn has used {words(spent)}, and its {name} is {words(cap)}.{coming}"
        )


def _least_usage(prompt: Prompt, is_warm: bool) -> Usage:
    """While the cache may be warm, all that came before the last reply is taken to be in it."""
    tools = sum(len(tool.description) + len(json.dumps(tool.schema)) for tool in prompt.tools)
    size, sent_before = len(prompt.instructions) + tools, 0
    for message in prompt.messages:
        if isinstance(message, Reply):
            sent_before = size
            size += sum(len(call.arguments) for call in message.calls)
        size += len(message.text)
    return Usage(size // _CHARACTERS + 1, cache_read=sent_before // _CHARACTERS * is_warm)


def _renews(body: Body) -> bool:
    return isinstance(body, Said) and body.kind != "joined"


def _stored_tries(key: str, messages: list[Message]) -> list[Try]:
    """What a chat's replies say that they used."""
    tries = []
    places: dict[int | None, tuple[int | None, int | None]] = {}
    for message in messages:
        turn, allowance = places.get(message.parent, (None, None))
        turn = message.id if starts_turn(message.body) else turn
        allowance = message.id if _renews(message.body) else allowance
        places[message.id] = turn, allowance
        if isinstance(reply := message.body, Reply) and (used := reply.usage).input:
            counts = used.input, used.output, used.cache_read, used.cost
            unpriced = (used.input + used.output) * (used.cost is None)
            tries.append(
                Try(message.time, key, turn, allowance, "coder", reply.model, *counts, unpriced)
            )
    return tries


def _midnight(days_ago: int) -> float:
    day = datetime.date.today() - datetime.timedelta(days_ago)
    return datetime.datetime.combine(day, datetime.time()).timestamp()
