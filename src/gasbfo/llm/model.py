"""Which language model to consult, and how much it may spend."""

import math
from dataclasses import KW_ONLY, dataclass, field
from numbers import Real
from urllib.parse import urlsplit

from gasbfo.redaction import keep_secret

FEWEST_TOKENS = 16  # the lowest limit on a reply that OpenAI accepts
HOSTED_TOKENS = 8192  # the default limit: room to reason before answering
SERVER_TOKENS = 4096  # with `base_url`: some servers refuse a limit that their context cannot hold beside the prompt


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
        max_reply_tokens: Tokens for one reply, reasoning included. 8,192 by default, or 4,096 with `base_url`.
        timeout: Seconds to wait for a reply.
        prices: Dollars per million prompt tokens and per million completion tokens, instead of the list prices.
    """

    model: str
    _: KW_ONLY
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    max_cost: float = 5.0  # small enough that a forgotten run is no shock
    max_tokens: float = 1_000_000  # about twice what a run of the paper took
    max_event_tokens: float = 200_000  # room for the paper's five draws and their retries
    max_reply_tokens: int | None = None
    timeout: float = 120.0  # a model that reasons can take over a minute
    prices: tuple[float, float] | None = None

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

    @property
    def name(self) -> str:
        """The model and its server, safe to store and print."""
        return f"{self.model} at {self.base_url}" if self.base_url else self.model

    @property
    def reply_tokens(self) -> int:
        """The limit on one reply."""
        return self.max_reply_tokens or (SERVER_TOKENS if self.base_url else HOSTED_TOKENS)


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
