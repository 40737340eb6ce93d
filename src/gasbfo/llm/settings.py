"""A user's own model settings: which may be passed on, and the secrets among them."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from gasbfo.redaction import blank, keep_secret, keep_secrets_of

# With any of these, a request would no longer be the one that the ledger reserved, or its reply would not be read.
_OURS = re.compile(
    r"max_?(output_?|completion_|new_)?tokens|n|n_predict|num_predict|best_of|candidate_?count|models?|messages|input"
    r"|stream|max_retries|timeout|openai_native_tools|tools",
    re.IGNORECASE,
)
_REPRICING = re.compile(r"\w*(service_tier|speed|inference_geo)")  # list prices are those of the standard service
_SECRET_HEADER = re.compile(r"auth|cookie", re.IGNORECASE)  # besides the names that mark a secret anywhere
_SHORTEST_KEY = 16  # characters: any header this long may be a key, and no ordinary word is


def checked(given: Any, *, has_prices: bool) -> dict[str, Any]:
    """A copy of plain data. The messages leave the values out: they may hold a key."""
    try:
        settings = json.loads(json.dumps({} if given is None else given, default=dict, allow_nan=False))
    except TypeError, ValueError:
        settings = None
    if not isinstance(settings, dict):
        raise TypeError("settings must be a dict of plain values: text, numbers, flags, lists and dicts.")
    body, headers = settings.get("extra_body", {}), settings.get("extra_headers", {})
    if not (isinstance(body, dict) and isinstance(headers, dict)):
        raise TypeError("In settings, extra_body and extra_headers must be dicts.")
    for name, value in headers.items():
        if not (isinstance(value, str) and value.isascii() and value.isprintable() and value == value.strip()):
            raise ValueError(f"In settings, the header {name!r} must be one line of ASCII text, with no blank ends.")
    for name in [*settings, *body]:
        if _OURS.fullmatch(name):
            raise ValueError(
                f"settings cannot hold {name!r}, as the caps would not hold. For limits, use max_reply_tokens "
                "and timeout."
            )
        if _REPRICING.fullmatch(name) and not has_prices:
            raise ValueError(f"The setting {name!r} changes what tokens cost, so pass prices too.")
    return settings


def check_names(settings: Mapping[str, Any], known: Collection[str]) -> None:
    for name in (name for name in settings if name not in known):
        hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(name, known, 1))
        raise ValueError(
            f"This model has no setting {name!r}.{hint} A field of the provider's own request goes under extra_body."
        )


def keep_secrets_in(settings: Mapping[str, Any]) -> None:
    """Settings are never stored, but a server may quote them in an error."""
    for name, value in _texts(settings):
        keep_secrets_of({name: value})
    for name, value in settings.get("extra_headers", {}).items():
        if _SECRET_HEADER.search(name) or len(value) >= _SHORTEST_KEY:
            keep_secret(value)


def without_secrets(settings: Mapping[str, Any]) -> dict[str, Any]:
    keep_secrets_in(settings)
    return {
        name: without_secrets(value) if isinstance(value, dict) else value
        for name, value in settings.items()
        if isinstance(value, dict) or blank(repr(value)) == repr(value)
    }


def _texts(data: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each text at any depth, with the name that it stands under."""
    if isinstance(data, str):
        yield name, data
    elif isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else ((name, each) for each in data):
            yield from _texts(value, key)
