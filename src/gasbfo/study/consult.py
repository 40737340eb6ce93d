"""Consulting the user's model on the colony's digests, so that no fault of the model ends or stalls a run."""

import logging
import time
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from threading import Thread

import msgspec

from gasbfo.advice.usage import consultations, summarise
from gasbfo.llm.client import Client, Closed, fingerprint
from gasbfo.llm.ledger import Ledger, Log
from gasbfo.llm.model import LLM
from gasbfo.pheromone.condensers import Consultation, ModelCondenser, call_condenser
from gasbfo.pheromone.digest import Digest
from gasbfo.pheromone.emission import Emission
from gasbfo.pheromone.reply import Draw, Form
from gasbfo.store.trial import MODEL

PATIENCE = 3  # consultations in a row without advice, after which the model is left alone
REST_SECONDS = 3600.0  # and for how long: a run can outlast an outage

logger = logging.getLogger("gasbfo")


class Consultant:
    """A study's link to the model or callable named by `llm`. Call it outside any transaction.

    Building it refuses a bad `llm` or a missing key, and neither sends nor records anything.
    """

    def __init__(self, llm: str | LLM | Callable[[Digest], Emission], log: Log) -> None:
        llm = LLM(llm) if isinstance(llm, str) else llm
        self._client: Client | None = None
        self._condenser: ModelCondenser | Callable[[Digest], Emission]
        if isinstance(llm, LLM):
            self._client = Client(llm, log)
            self._condenser = ModelCondenser(self._client)
            self.name, self.source = llm.name, MODEL + llm.model
        elif isinstance(llm, type):
            raise TypeError(f"llm is the class {llm.__name__}. Give an instance, such as LLM('anthropic:MODEL').")
        elif callable(llm):
            self._condenser = llm
            self.name = f"{getattr(llm, '__name__', type(llm).__name__)}()"
            self.source = MODEL + self.name
        else:
            raise TypeError(f"llm must be 'provider:model', a gasbfo.LLM or a callable, not {type(llm).__name__}.")
        self._log = log
        self._ledger = self._client.ledger if self._client else Ledger(log)
        self._records = {record.key: record for record in consultations(log)}
        self._results: SimpleQueue[Consultation | Exception] = SimpleQueue()
        self._thread: Thread | None = None
        self._checked = self._closed = False
        self._slow = False  # it has missed a deadline, so it is not waited for until it answers in time again
        self._failures, self._cause, self._rest_until = 0, "", 0.0
        own = [record for record in self._records.values() if record.model == self.name and record.draws]
        if own and isinstance(own[-1].draws[0], str):  # a run may have ended before it stored this advice
            self._results.put(own[-1])
        self._tally()

    def check(self) -> None:
        """Once: raise ValueError if the provider rejects the key or the model's name."""
        if self._client and not self._checked:
            reply = self._client.check()
            self._checked, self._slow = True, reply.fault == "timeout"
            if not reply.answered:
                logger.warning("%s did not answer (%s). The search starts anyway.", self.name, reply.detail)
            self._tally()

    def submit(self, digest: Digest, prompt: str, form: Form, *, wait: bool = True) -> None:
        """Ask for a condensation of `digest`, here or in the background. `collect` hands over its draws.

        A model is sent `prompt`, and answers in `form`. A callable reads the digest itself.
        """
        if isinstance(self._condenser, ModelCondenser):
            shown = prompt if form.anonymous else ""  # a described prompt changes as soon as its reply is stored
            key = fingerprint(self._condenser.model, digest.index, digest.draws, shown)
            condense = partial(self._condenser, digest, prompt, form)
        else:
            key = fingerprint(self.name, digest)
            condense = partial(call_condenser, self._condenser, digest)
        blank = Consultation(key, digest.index, self.name)
        stored = self._records.get(key)
        if stored and stored.draws:
            self._results.put(stored)
        elif self._thread and self._thread.is_alive():
            self._file(msgspec.structs.replace(blank, guards={"still_answering": 1}, skipped=True))
        elif time.monotonic() < self._rest_until:
            self._file(msgspec.structs.replace(blank, guards={"given_up": 1}, cause=self._cause))
        elif wait and not self._slow:
            self._conclude(condense(blank))
        else:
            self._thread = Thread(target=self._work, args=(blank, condense), name="gasbfo-consult", daemon=True)
            self._thread.start()

    def collect(self) -> list[tuple[int, list[Draw]]]:
        """The valid draws that have come in since the last call, by the digest's index. Never blocks."""
        collected = []
        while not self._results.empty():
            result = self._results.get()
            if isinstance(result, Exception):
                raise result
            collected.append((result.index, result.draws))
        return collected

    def close(self) -> None:
        """Abandon requests in flight. The ledger keeps them at their worst case."""
        self._closed = True
        if self._client:
            self._client.close()
        if self._thread:
            self._thread.join(1.0)  # time enough to finish a write
        self._tally()

    def _work(self, blank: Consultation, condense: Callable[[Consultation], Consultation]) -> None:
        try:
            record = condense(blank)
            if not self._closed:
                self._conclude(record)
        except Closed:
            pass
        except Exception as error:  # not the model's fault but ours or the disk's, so the caller must hear of it
            self._results.put(error)

    def _conclude(self, record: Consultation) -> None:
        self._slow = "timeout" in record.guards
        self._failures = 0 if record.draws else self._failures + 1
        if not record.draws:
            self._cause = record.cause
            if self._failures >= PATIENCE or record.guards.keys() & {"denied", "quota", "study_cap"}:
                self._rest_until = time.monotonic() + REST_SECONDS
                logger.warning("The search goes on without %s: %s.", self.name, record.cause)
        self._file(record)
        if record.draws:
            self._results.put(record)

    def _file(self, record: Consultation) -> None:
        self._log.record("consultation", msgspec.to_builtins(record))
        self._records[record.key] = record
        self._tally()

    def _tally(self) -> None:
        self.usage = summarise(self._ledger.entries, list(self._records.values()), self.name)
