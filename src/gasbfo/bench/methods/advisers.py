"""Simulated advisers. Each is a script that is told the optimum, served on loopback over OpenAI's chat protocol."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from typing import Any

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.bench.methods.ours import colony
from gasbfo.bench.run import Run
from gasbfo.colony.settings import Settings
from gasbfo.llm.model import LLM
from gasbfo.pheromone.emission import MAX_REGIONS

ERROR = 0.05  # a standard deviation, as a share of each range
SILENCE = 0.4  # the share of the budget for which the late adviser has nothing to say
CHARACTERS_PER_TOKEN = 2  # that of tables of numbers; prose takes about half as many tokens
_SENTENCE = "A script wrote this sentence, at about the length that a language model gives to the reason for a setting."


def advised(run: Run, settings: Settings, adviser: str, workers: int = 1) -> None:
    """The colony, consulting a `Script` as it would a model."""
    argmin = run.problem.argmin
    if argmin is None and adviser != "random":
        raise ValueError("This adviser needs a problem with a known argmin, such as bbob-f8-d5.")
    script = Script(run, adviser, np.zeros(run.d) if argmin is None else argmin)
    with serve(script.reply) as url:
        run.llm = LLM(f"simulated-{adviser}", base_url=url)
        colony(run, settings, workers, shared_design=False)


class Script:
    """An adviser's replies in one run.

    "right" misses the optimum by a lasting error and a fresh one; so does "late", once it speaks. "wrong" insists on a
    spot half of every range away from the optimum. "random" names uniformly random points.
    """

    def __init__(self, run: Run, adviser: str, argmin: Floats) -> None:
        self._run, self._adviser, self._argmin = run, adviser, argmin
        self._rng = np.random.default_rng([run.seed, run.d, 104, *argmin.view(np.uint32).tolist()])
        self._belief = argmin + ERROR * self._rng.normal(size=run.d)

    def reply(self) -> str:
        points = (self._run.space.decode(u.clip(0, 1).round(4)) for u in self._centres())
        return json.dumps({"regions": [{"centre": point, "rationale": _SENTENCE} for point in points]})

    def _centres(self) -> Floats:
        shape = (MAX_REGIONS, self._run.d)
        if self._adviser == "random":
            return self._rng.random(shape)
        if self._adviser == "late" and len(self._run.seen) < SILENCE * self._run.budget:
            return np.empty((0, self._run.d))
        aim = (self._argmin + 0.5) % 1 if self._adviser == "wrong" else self._belief
        return aim + ERROR * self._rng.normal(size=shape)


@contextmanager
def serve(reply: Callable[[], str]) -> Iterator[str]:
    """The base URL of a chat-completions server that bills the prompt, the schema and the reply by their length."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body = json.dumps(_completion(request, reply() if "response_format" in request else "OK")).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def _completion(request: dict[str, Any], text: str) -> dict[str, Any]:
    read = "".join(message["content"] for message in request["messages"]) + json.dumps(request.get("response_format"))
    used = {"prompt_tokens": len(read) // CHARACTERS_PER_TOKEN, "completion_tokens": len(text) // CHARACTERS_PER_TOKEN}
    return {
        "id": "simulated",
        "object": "chat.completion",
        "created": 1,
        "model": request["model"],
        "choices": [{"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}],
        "usage": used | {"total_tokens": sum(used.values())},
    }
