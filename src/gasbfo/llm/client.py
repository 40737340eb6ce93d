"""Completions from a language model: concurrent, capped, recorded, and paid for once."""

import hashlib
import logging
import math
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from functools import partial
from queue import Empty, SimpleQueue
from uuid import uuid4

import msgspec
from msgspec.structs import replace

from gasbfo.llm.exchange import Fault, Reply, Request
from gasbfo.llm.ledger import Charge, Entry, Ledger, Log
from gasbfo.llm.model import FEWEST_TOKENS, LLM
lazy from gasbfo.llm.provider import Provider

CHECK_SECONDS = 20.0  # ample for a one-word reply, and a dead server holds up the start no longer
UNLISTED_PRICES = (15.0, 75.0)  # what max_cost assumes of a hosted model with no list price: the dearest class
_FRAMING_TOKENS = 64  # a generous bound on what a chat template adds to one message
_SHORTEST_REPLY = 512  # near a cap, a reply's limit is lowered, but not below what a few regions take


class Closed(Exception):
    """The client was closed while it waited."""


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:32]


class Client:
    """One model, under the caps of `llm`, with its ledger in `log`. Use it from one thread at a time."""

    def __init__(self, llm: LLM, log: Log) -> None:
        self.llm = llm
        self.ledger = Ledger(log)
        self.charged_tokens = 0  # by the last call of `complete`, replayed replies included
        self._provider = Provider(llm)
        self._log = log
        self._prompts = {event.data["id"] for event in log.events("prompt")}
        self._inbox: SimpleQueue[tuple[int, Reply] | None] = SimpleQueue()
        self._closed = False
        own_cap = llm.max_cost not in (LLM.max_cost, math.inf)
        if own_cap and not self._provider.hosted and self.price(1, 1) is None:
            logging.getLogger("gasbfo").warning(
                "%s has no list price, so max_tokens limits it and max_cost cannot. Pass prices to gasbfo.LLM.",
                llm.name,
            )

    def price(self, prompt_tokens: int, completion_tokens: int) -> float | None:
        """Dollars for one call, or None if the model's prices are unknown."""
        if self.llm.prices is None:
            return self._provider.list_price(prompt_tokens, completion_tokens)
        return _bill(self.llm.prices, prompt_tokens, completion_tokens)

    def check(self) -> Reply:
        """Send one tiny request. Raises ValueError if the provider rejects the key or the model's name."""
        probe = Request("Reply with OK.", reply_tokens=FEWEST_TOKENS, probe=True)
        (reply,) = self.complete([probe], timeout=CHECK_SECONDS)
        if reply.fault == "denied":
            raise ValueError(f"The model {self.llm.name} cannot be used: {reply.detail}.")
        return reply

    def complete(
        self, requests: Sequence[Request], *, allowance: float = math.inf, timeout: float = math.inf
    ) -> list[Reply]:
        """A reply to each request, in order. A model's failure is a reply with a `fault`, never an exception.

        Requests go out together, as far as their worst cases fit under the caps and under `allowance`, a number of
        tokens for this call; the others follow as replies free the room. Each reply is recorded as it arrives.
        """
        self.ledger.refresh()
        timeout = min(timeout, self.llm.timeout)
        last_call = time.monotonic() + timeout
        inbox = self._inbox = SimpleQueue()
        entries = {i: paid for i, request in enumerate(requests) if (paid := self.ledger.answer(self._key(request)))}
        waiting = deque(i for i in range(len(requests)) if i not in entries)
        flying: dict[int, float] = {}  # the deadline of each request in flight, oldest first
        unsent: dict[int, Reply] = {}
        late = Reply(fault="timeout", detail=f"no reply came within {timeout:g} s", metered=False)

        while waiting or flying:
            if self._closed:
                raise Closed
            if waiting:
                i = waiting[0]
                left = allowance - sum(entry.charge.tokens for entry in entries.values())
                fitted = self._fit(requests[i], left, shorten=not flying) if time.monotonic() < last_call else late
                if isinstance(fitted, Request):
                    entries[i] = self._reserve(fitted, self._key(requests[i]))
                    self._provider.start(fitted, timeout, partial(_post, inbox, i))
                    flying[waiting.popleft()] = time.monotonic() + timeout
                    continue
                if not flying:
                    unsent[waiting.popleft()] = fitted
                    continue
            oldest = next(iter(flying))
            try:
                arrival = inbox.get(timeout=max(flying[oldest] - time.monotonic(), 0))
            except Empty:
                arrival = (oldest, late)
            if arrival and arrival[0] in flying:
                i, reply = arrival
                del flying[i]
                entries[i] = self._settle(entries[i], requests[i], reply)
                if waiting:  # another process may have spent the room meanwhile
                    self.ledger.refresh()
        self.charged_tokens = sum(entry.charge.tokens for entry in entries.values())
        replies = unsent | {i: entry.reply for i, entry in entries.items() if entry.reply}
        return [replies[i] for i in range(len(requests))]

    def close(self) -> None:
        """From any thread: make a waiting `complete`, and every later one, raise `Closed`."""
        self._closed = True
        self._inbox.put(None)

    def _key(self, request: Request) -> str | None:
        return None if request.label is None else fingerprint(self.llm.model, request.prompt, request.label)

    def _charge(self, prompt_tokens: int, completion_tokens: int) -> Charge:
        cost = self.price(prompt_tokens, completion_tokens)
        if cost is None:
            cost = _bill(UNLISTED_PRICES, prompt_tokens, completion_tokens) if self._provider.hosted else 0.0
        return Charge(prompt_tokens + completion_tokens, cost)

    def _fit(self, request: Request, allowance: float, *, shorten: bool) -> Request | Reply:
        """`request` with the highest reply limit under which no cap can be passed, or the refusal."""
        refusal = partial(self._refusal, self.ledger.charged, _most_tokens(request), allowance)
        wanted = request.reply_tokens or self._provider.terms.reply_tokens
        if not refusal(wanted):
            return replace(request, reply_tokens=wanted)
        limits = range(min(_SHORTEST_REPLY, wanted) if shorten else wanted, wanted + 1)
        fitting = bisect_left(limits, True, key=lambda limit: bool(refusal(limit)))
        return refusal(limits[0]) or replace(request, reply_tokens=limits[fitting - 1])

    def _refusal(self, charged: Charge, prompt_tokens: int, allowance: float, reply_tokens: int) -> Reply | None:
        """What comes of a request of these sizes if it could pass a cap."""
        llm, worst = self.llm, self._charge(prompt_tokens, reply_tokens)
        total = charged + worst
        fault: Fault
        if total.cost > llm.max_cost:
            fault, cap = "study_cap", f"the cost cap, max_cost={llm.max_cost:g}"
        elif total.tokens > llm.max_tokens:
            fault, cap = "study_cap", f"the cap max_tokens={llm.max_tokens:.0f}"
        elif worst.tokens > allowance:
            fault, cap = "event_cap", "the cap max_event_tokens"
        else:
            return None
        return Reply(fault=fault, detail=f"a request could pass {cap}")

    def _reserve(self, request: Request, key: str | None) -> Entry:
        prompt = fingerprint(request.prompt, request.schema, request.temperature)
        if prompt not in self._prompts:
            sent = {"text": request.prompt, "schema": request.schema, "temperature": request.temperature}
            self._log.record("prompt", {"id": prompt, **sent})
            self._prompts.add(prompt)
        worst = self._charge(_most_tokens(request), request.reply_tokens or 0)
        return self.ledger.write(Entry(uuid4().hex, self.llm.name, prompt, key, worst))

    def _settle(self, entry: Entry, request: Request, reply: Reply) -> Entry:
        if reply.metered:
            charge = self._charge(reply.prompt_tokens, reply.completion_tokens)
        elif reply.answered and reply.fault != "truncated":  # the server reports no usage
            written = len(reply.text.encode()) + reply.reasoning_bytes
            charge = self._charge(_most_tokens(request), written)
        else:
            charge = entry.charge
        cost = self.price(reply.prompt_tokens, reply.completion_tokens)
        return self.ledger.write(replace(entry, reply=reply, charge=charge, cost=cost))


def _post(inbox: SimpleQueue[tuple[int, Reply] | None], number: int, reply: Reply) -> None:
    inbox.put((number, reply))


def _bill(prices: tuple[float, float], prompt_tokens: int, completion_tokens: int) -> float:
    """One term of Eq. 13."""
    return (prices[0] * prompt_tokens + prices[1] * completion_tokens) / 1e6


def _most_tokens(request: Request) -> int:
    """A bound on the prompt's tokens: no token is shorter than a byte, and some tokenizers spend one on each digit."""
    schema = msgspec.json.encode(request.schema) if request.schema else b""
    return len(request.prompt.encode()) + len(schema) + _FRAMING_TOKENS
