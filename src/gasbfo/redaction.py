"""Blanking secrets in text that comes from outside: errors, a program's words, a model's replies."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
lazy from urllib.parse import quote

BLANK = "[key]"

_SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?)(?![A-Z])|(^|_)(PASS|PAT|AUTH)(_|$)|_PWD", re.IGNORECASE
)
_PASSWORD_INSIDE = re.compile(r"://[^/:@\s]*:([^@\s]+)@|(?:password|pwd|key|token)=([^;&\s]+)", re.IGNORECASE)
_SHORTEST = 6  # Shorter values are placeholders such as "none", and blanking them would garble ordinary words.
_TELLING_PIECE = 12  # A message may be cut inside a secret. A piece this long is no coincidence.

_named: set[str] = set()


def keep_secret(value: str) -> None:
    """Blank a value that the environment does not hold, such as a key that was passed as an argument."""
    _named.update(_pieces(value))


def keep_secrets_of(variables: Mapping[str, Any]) -> None:
    """Blank the secrets in the environment of another process."""
    for name, value in variables.items():
        _named.update(_pieces_in(name, str(value)))


def blank(text: str) -> str:
    """`text` without the secrets of this process's environment, and without those that were named."""
    return Secrets().blank(text)


class Secrets:
    """Those that are known now. The environment is read for each job anew, since programs load keys as they go."""

    def __init__(self) -> None:
        self._pieces = _named.union(*(_pieces_in(name, value) for name, value in os.environ.items()))

    def blank(self, text: str) -> str:
        present = (piece for piece in self._pieces if piece in text)
        spans = sorted(found.span() for piece in present for found in re.finditer(re.escape(piece), text))
        kept: list[str] = []
        position = 0
        for start, end in spans:
            if start > position or not kept:
                kept += [text[position:start], BLANK]
            position = max(position, end)
        return "".join([*kept, text[position:]])

    def blank_within(self, data: Any) -> Any:
        """Plain data with each of its texts blanked."""
        if isinstance(data, dict):
            return {key: self.blank_within(value) for key, value in data.items()}
        if type(data) in (list, tuple):
            return type(data)(map(self.blank_within, data))
        return self.blank(data) if isinstance(data, str) else data


@lru_cache(maxsize=4096)
def _pieces_in(name: str, value: str) -> frozenset[str]:
    values = [in_url or in_setting for in_url, in_setting in _PASSWORD_INSIDE.findall(value)]
    is_setting = (value.isdigit() and len(value) < _TELLING_PIECE) or (os.path.isabs(value) and os.path.exists(value))
    if _SECRET_NAME.search(name) and not is_setting:  # as TOKEN_LIMIT and KEY_FILE are
        values.append(value)
    return frozenset(piece for each in values for piece in _pieces(each))


def _pieces(secret: str) -> set[str]:
    """Every telling piece of a secret: as it stands, and as a repr or an address shows it."""
    secret = secret.strip()
    if len(secret) < _SHORTEST:
        return set()
    spellings = {secret, repr(secret)[1:-1], quote(secret, safe="", errors="replace")}
    size = min(len(secret), _TELLING_PIECE)
    return {each[start : start + size] for each in spellings for start in range(len(each) - size + 1)}
