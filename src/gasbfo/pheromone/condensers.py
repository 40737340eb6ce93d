"""Condensers that the user brings: a language model, or a plain callable."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gasbfo.llm.client import Client
from gasbfo.llm.exchange import Reply, Request
from gasbfo.pheromone.digest import Digest
from gasbfo.pheromone.emission import Emission
from gasbfo.pheromone.prompt import retry_prompt
from gasbfo.pheromone.reply import Draw, Form, InvalidReply, validate
from gasbfo.wording import one_line

TEMPERATURE = 0.7  # the paper's, for self-consistency draws; its lone draws and retries decode at 0
_PAUSE, _LONGEST_PAUSE = 1.0, 5.0  # seconds before a busy provider is tried again: short, since the search is waiting


class Consultation(Struct, frozen=True):
    """The "consultation" event: one digest, and what came of it."""

    key: str  # the same when a resumed run repeats it
    index: int
    model: str
    draws: list[Draw] = []  # the valid ones
    guards: dict[str, int] = {}  # how often each fault occurred, and the retries
    cause: str = ""  # the last fault, in words
    skipped: bool = False  # because the one before was still under way


class ModelCondenser:
    """k concurrent draws from a model, each with one retry."""

    def __init__(self, client: Client) -> None:
        self.model = client.llm.model
        self._client = client
        self._takes_schema = True

    def __call__(self, digest: Digest, prompt: str, form: Form, blank: Consultation) -> Consultation:
        schema = form.schema if self._takes_schema else None
        temperature: float | None = None  # the model's own: at 0, those that reason are apt to loop
        if form.anonymous:
            temperature = TEMPERATURE if digest.draws > 1 else 0.0
        requests = {k: Request(prompt, temperature, schema, f"{digest.index}/{k}") for k in range(digest.draws)}
        allowance = self._client.llm.max_event_tokens
        draws: dict[int, Draw] = {}
        left_out: dict[int, int] = {}
        guards: Counter[str] = Counter()
        cause = ""
        for last in (False, True):
            replies = self._client.complete(list(requests.values()), allowance=allowance)
            allowance -= self._client.charged_tokens
            retries, pause = {}, 0.0
            for (k, request), reply in zip(requests.items(), replies, strict=True):
                self._takes_schema &= not (reply.answered and request.schema is None)
                fault, complaint = str(reply.fault), reply.detail
                if not fault:
                    try:
                        draws[k], left_out[k], complaint = form.read(reply.text)  # it stands if the retry fails
                    except InvalidReply as error:
                        complaint = str(error)
                    if not complaint:
                        continue
                    fault = "invalid"
                guards[fault] += 1
                cause = f"the reply was invalid: {complaint}" if fault == "invalid" else complaint
                if not last and (retry := _second_try(request, reply, complaint, form)):
                    retries[k], pause = retry, max(pause, _pause(reply))
            if not retries:
                break
            guards["retry"] += len(retries)
            time.sleep(pause)
            requests = retries
        guards += Counter(left_out=sum(left_out.values()))
        return replace(blank, draws=[draws[k] for k in sorted(draws)], guards=dict(guards), cause=cause)


def _second_try(request: Request, reply: Reply, complaint: str, form: Form) -> Request | None:
    """The request that may mend this one's fault, if any can."""
    if reply.fault in ("", "truncated"):
        complaint = "it was too long, so give fewer regions and shorter sentences" if reply.fault else complaint
        schema = request.schema and form.pinned
        temperature = None if request.temperature is None else 0.0
        return replace(request, prompt=retry_prompt(request.prompt, complaint), temperature=temperature, schema=schema)
    if reply.fault == "rejected" and request.schema:
        return replace(request, schema=None)  # not every server can enforce one, and the prompt states it anyway
    return request if reply.fault == "busy" and _pause(reply) <= _LONGEST_PAUSE else None


def _pause(reply: Reply) -> float:
    if reply.fault != "busy":
        return 0.0
    return _PAUSE if reply.retry_after is None else max(reply.retry_after, 0.0)


def call_condenser(condenser: Callable[[Digest], Emission], digest: Digest, blank: Consultation) -> Consultation:
    """k draws from a user's function, held to the same rules as a model's."""
    draws: list[Draw] = []
    guards: Counter[str] = Counter()
    cause = ""
    for _ in range(digest.draws):
        try:
            plain = msgspec.to_builtins(condenser(digest), enc_hook=_from_numpy)
            draws.append(validate(plain, digest.dimension))
        except Exception as error:
            guards["invalid" if isinstance(error, InvalidReply) else "error"] += 1
            cause = one_line(f"{type(error).__name__}: {error}")
    return replace(blank, draws=draws, guards=dict(guards), cause=cause)


def _from_numpy(value: Any) -> Sequence[float] | float:
    if not hasattr(value, "tolist"):
        raise InvalidReply(f"a condenser must return an Emission of numbers and text, not {type(value).__name__}")
    return value.tolist()
