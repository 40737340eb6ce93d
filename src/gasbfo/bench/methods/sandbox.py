"""Running a model's program in Monty: an interpreter in its own process, with no files, network or environment."""

from typing import Any

from gasbfo.extras import needs_extra

with needs_extra("bench"):
    from pydantic_monty import Monty, MontyError

SECONDS = 2.0
MEMORY = 64 * 2**20


class ProgramFailed(Exception):
    """The program does not parse, raised an error, or passed a limit."""


def call(code: str, function: str, arguments: dict[str, Any], seed: int = 0) -> Any:
    """What `function`, as `code` defines it, returns for the values of `arguments`. Each call gets a new process."""
    try:
        with (
            Monty(request_timeout=5 * SECONDS) as pool,
            pool.checkout(
                limits={"max_feed_duration_secs": SECONDS, "max_memory": MEMORY},
                os_policy={"sleep": "zero", "random_start": {"seed": seed}},
            ) as session,
        ):
            session.feed_run(code, print_callback=_discard)
            return session.feed_run(f"{function}({', '.join(arguments)})", inputs=arguments, print_callback=_discard)
    except MontyError as error:
        raise ProgramFailed(str(error)) from error


def _discard(stream: str, text: str) -> None:
    """What a program prints goes nowhere."""
