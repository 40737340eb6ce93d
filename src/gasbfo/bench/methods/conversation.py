"""What the model-driven rivals share: gasbfo's client and token ledger, and a count of unusable replies."""

from collections.abc import Callable, Sequence

from gasbfo.advice.usage import usage
from gasbfo.bench.run import Run
from gasbfo.llm.client import Client
from gasbfo.llm.exchange import Request
from gasbfo.llm.ledger import Ledger, Log
from gasbfo.store.definition import Unstorable
from gasbfo.store.history import History

TEMPERATURE = 1.0
FATAL = ("denied", "quota", "unreachable")


def account(run: Run, log: Log) -> None:
    """Note a run's tokens and dollars, and keep its prompts and replies."""
    used = usage(log)
    run.notes |= {name: getattr(used, name) for name in ("requests", "prompt_tokens", "completion_tokens")}
    if used.cost is not None:
        run.notes["dollars"] = used.cost
    if used.consultations:
        run.notes |= {"replies": used.consultations, "unusable": used.consultations - used.answered}
    prompts = {event.data["id"]: event.data["text"] for event in log.events("prompt")}
    run.transcript = [
        {"prompt": prompts[entry.prompt], "reply": reply.text, "fault": reply.fault, "model": reply.version}
        for entry in Ledger(log).entries
        if (reply := entry.reply)
    ]


class Conversation:
    """A context in which a rival asks the run's model. Once a cap is reached, every answer is None."""

    def __init__(self, run: Run) -> None:
        if run.llm is None:
            raise ValueError("This method needs a language model.")
        self._run, self._log = run, History(None, Unstorable())
        self._client = Client(run.llm, self._log)
        run.notes |= {"replies": 0, "unusable": 0, "fallbacks": 0}

    def __enter__(self) -> Conversation:
        return self

    def __exit__(self, *raised: object) -> None:
        self._client.close()
        account(self._run, self._log)

    def ask[T](self, prompts: Sequence[str], read: Callable[[str], T | None]) -> list[T | None]:
        """What `read` makes of each reply. None counts as an unusable reply, unless the request was never sent."""
        answers = []
        for reply in self._client.complete([Request(prompt, TEMPERATURE) for prompt in prompts]):
            if reply.fault in FATAL:
                raise RuntimeError(f"The model cannot be used: {reply.detail}.")
            answers.append(None if reply.fault else read(reply.text))
            if reply.fault != "study_cap":
                self._run.notes["replies"] += 1
                self._run.notes["unusable"] += answers[-1] is None
        return answers
