"""What goes to a language model, and what comes back."""

from typing import Any, Literal

from msgspec import Struct

Fault = Literal[
    "",
    "truncated",  # the reply reached its token limit
    "refused",  # the model or a content filter declined
    "timeout",
    "busy",  # rate limit or server error
    "unreachable",
    "denied",  # the provider does not accept the key or the model's name
    "quota",  # the account has no credit left
    "rejected",  # the provider does not accept this request
    "error",
    "study_cap",  # not sent: max_cost or max_tokens
    "event_cap",  # not sent: max_event_tokens
]


class Request(Struct, frozen=True):
    """One prompt. With a `label`, a stored answer to the same labelled request is used instead of a new one."""

    prompt: str
    temperature: float | None = None  # None: the model's own
    schema: dict[str, Any] | None = None  # JSON Schema of the reply, for providers that can enforce one
    label: str | None = None
    reply_tokens: int | None = None  # None: the model's own limit
    probe: bool = False  # it only tests the key and the name, so it has no room for the user's effort and settings


class Reply(Struct, frozen=True):
    """What came of one request. `text` is complete only if `fault` is empty."""

    text: str = ""
    fault: Fault = ""
    detail: str = ""  # the fault in words
    version: str = ""  # the model that answered, as the provider names it
    prompt_tokens: int = 0
    completion_tokens: int = 0
    metered: bool = True  # False: the provider may have billed tokens that it did not report
    retry_after: float | None = None
    reasoning_bytes: int = 0  # of the reasoning that came with the text, which is not kept

    @property
    def answered(self) -> bool:
        """Whether the model ran, however useless its output."""
        return self.fault in ("", "truncated", "refused")
