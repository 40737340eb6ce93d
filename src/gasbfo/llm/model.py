"""Which language model to consult, and how much it may spend."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from typing import Any
from urllib.parse import urlsplit

from gasbfo.llm import settings as model_settings
from gasbfo.redaction import keep_secret

FEWEST_TOKENS = 16  # the lowest limit on a reply that OpenAI accepts
REPLY_TOKENS = 32_000  # the default limit. Reasoning counts against it, and can take 25,000 before the first word
UTMOST_REPLY_TOKENS = 64_000  # for the two highest efforts, at which Claude may be allowed 32,768 for thinking alone
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


@dataclass(frozen=True)
class LLM:
    """A language model and its limits.

    Args:
        model: ``"provider:name"`` for a hosted model, or the name that the server at `base_url` knows.
        base_url: An OpenAI-compatible server, such as ``"http://127.0.0.1:8080/v1"``. It never receives a key
            from the environment.
        api_key: For a hosted model, the default is the provider's usual environment variable.
        max_cost: Dollars for the whole study, across resumes. ``math.inf`` lifts this cap, like the next two.
        max_tokens: Prompt and completion tokens for the whole study, across resumes.
        max_event_tokens: Tokens for one consultation: all its draws and their retries.
        max_reply_tokens: Tokens for one reply, reasoning included. By default 32,000, or 64,000 for the two highest
            efforts, and less if the provider refuses that many.
        timeout: Seconds to wait for a reply.
        prices: Dollars per million prompt tokens and per million completion tokens, instead of the list prices.
        effort: How much the model reasons: "none", "minimal", "low", "medium", "high", "xhigh" or "max". By default,
            as its provider has it.
        settings: Further model settings, by pydantic-ai's names, such as ``{"openai_text_verbosity": "low"}``.
            ``extra_body`` adds fields to each request, and ``extra_headers`` headers. They are never stored.
    """

    model: str
    _: KW_ONLY
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    max_cost: float = 5.0  # small enough that a forgotten run is no shock
    max_tokens: float = 1_000_000  # about twice what a run of the paper took
    max_event_tokens: float = 400_000  # room for the paper's five draws at once, each at its greatest length
    max_reply_tokens: int | None = None
    timeout: float = 600.0  # a reply of the greatest length, at some 50 tokens a second
    prices: tuple[float, float] | None = None
    effort: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)  # a header may hold a key

    def __post_init__(self) -> None:
        if not isinstance(self.model, str) or not self.model.strip():
            raise TypeError("The model must be a name, such as 'anthropic:MODEL'.")
        object.__setattr__(self, "model", self.model.strip())
        if self.base_url is not None:
            _check_url(self.base_url)
            object.__setattr__(self, "base_url", self.base_url.strip())
        elif not all(self.model.partition(":")):
            raise ValueError(
                f"The model {self.model!r} needs a provider and a name, as in 'openai:MODEL', 'anthropic:MODEL' or "
                "'google:MODEL', or a server, as in LLM('MODEL', base_url='http://127.0.0.1:8080/v1')."
            )
        if self.api_key is not None:
            object.__setattr__(self, "api_key", key := read_key(self.api_key, "api_key"))
            keep_secret(key)
        for cap in ("max_cost", "max_tokens", "max_event_tokens"):
            if not _within(getattr(self, cap), 0, math.inf):
                raise ValueError(f"{cap} must be a number from 0 up (inf lifts the cap), not {getattr(self, cap)!r}.")
        if not _within(self.timeout, 1e-3, 86_400):
            raise ValueError(f"The model's timeout must be from 0.001 to 86,400 seconds, not {self.timeout!r}.")
        reply = self.max_reply_tokens
        if reply is not None and not (isinstance(reply, int) and _within(reply, FEWEST_TOKENS, math.inf)):
            raise ValueError(f"max_reply_tokens must be a whole number from {FEWEST_TOKENS} up, not {reply!r}.")
        if self.prices is not None:
            pair = tuple(self.prices) if isinstance(self.prices, tuple | list) else ()
            if len(pair) != 2 or not all(_within(price, 0, 1e9) for price in pair):
                raise ValueError(
                    f"prices must be (dollars per million prompt tokens, per million completion tokens), "
                    f"not {self.prices!r}."
                )
            object.__setattr__(self, "prices", pair)
        if self.effort is not None and self.effort not in EFFORTS:
            raise ValueError(f"effort must be one of {', '.join(EFFORTS)}, not {self.effort!r}.")
        object.__setattr__(self, "settings", model_settings.checked(self.settings, has_prices=bool(self.prices)))
        model_settings.keep_secrets_in(self.settings)

    @property
    def name(self) -> str:
        """The model and its server, safe to store and print."""
        return f"{self.model} at {self.base_url}" if self.base_url else self.model

    @property
    def reply_tokens(self) -> int:
        """The limit on one reply."""
        return self.max_reply_tokens or (UTMOST_REPLY_TOKENS if self.effort in EFFORTS[-2:] else REPLY_TOKENS)


def without_keys(llm: Any) -> Any:
    """A user's `llm=`, safe to pickle. A hosted model's key then comes from the environment."""
    if not isinstance(llm, LLM):
        return llm
    return replace(llm, api_key=None, settings=model_settings.without_secrets(llm.settings))


def read_key(given: object, origin: str) -> str:
    """A key without the blanks and line ends that come with it from a file."""
    key = given.strip() if isinstance(given, str) else None
    if key is None or not (key.isascii() and key.isprintable()):
        raise ValueError(f"{origin} must be one line of ASCII text.")
    return key


def _within(value: object, low: float, high: float) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and low <= float(value) <= high


def _check_url(url: str) -> None:
    # The messages leave the address out: it may hold a key.
    parts = urlsplit(url.strip() if isinstance(url, str) else "")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("base_url must start with http:// or https://, as in 'http://127.0.0.1:8080/v1'.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("base_url is stored and printed, so it takes no password or query. Pass a key as api_key.")
    try:
        _ = parts.port
    except ValueError:
        raise ValueError("The port in base_url must be a number up to 65535.") from None
