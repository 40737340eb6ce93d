"""Finding a described reply's JSON in text, which may be a whole chat that someone has copied."""

import json
import re
from typing import Any

from gasbfo.advice.dialogue.form import LAST_LINE
from gasbfo.pheromone.reply import InvalidReply, without_reasoning

KEYS = ("regions", "trends", "label_trends", "avoid", "descriptors")
LONGEST_TEXT = 1_000_000  # characters: a long chat fits many times over
MOST_FALSE_STARTS = 1000  # each takes time in proportion to the text

_START = re.compile(r'\{\s*"')
_KEY = re.compile(rf'"({"|".join(KEYS)})"\s*:')
_NO_OPINION = re.compile(r"[^{}]*\{\s*\}[^{}]*")
_TYPESET = str.maketrans("\u201c\u201d\u201e\u2212\u00a0", '"""- ')  # curly quotes, the minus, the no-break space
_DECODER = json.JSONDecoder(strict=False)  # a window may have wrapped a sentence


def lists_in(text: str) -> dict[str, Any]:
    """What the text has under each of `KEYS`. Of several JSON objects, the last that has a key counts for it."""
    if len(text) > LONGEST_TEXT:
        raise InvalidReply(f"it has more than {LONGEST_TEXT:,} characters, which is the limit")
    _, echoed, answer = without_reasoning(text).rpartition(LAST_LINE)
    try:
        found = _merged(answer)
    except InvalidReply:
        if answer.translate(_TYPESET) == answer:
            raise
        found = {}
    # Only as a second try, since labels and rationales may hold these characters.
    if (found := found or _merged(answer.translate(_TYPESET))) or _NO_OPINION.fullmatch(answer):
        return found
    if echoed:
        raise InvalidReply("it holds the prompt, and no JSON answer below that")
    raise InvalidReply('it holds no JSON object with a key such as "regions" or "trends"')


def _merged(text: str) -> dict[str, Any]:
    """A broken object is passed over if a whole one follows it, as a correction does."""
    found: dict[str, Any] = {}
    position, false_starts, fault = 0, 0, ""
    while start := _START.search(text, position):
        try:
            plain, position = _DECODER.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            position, false_starts = max(error.pos, start.end()), false_starts + 1
            if _KEY.search(text, start.start(), position):
                fault = _broken(error)
            if false_starts > MOST_FALSE_STARTS:
                raise InvalidReply("it holds too much broken JSON") from None
        except RecursionError, ValueError:
            raise InvalidReply("its JSON is nested too deeply, or has a number of thousands of digits") from None
        else:
            if lists := {key: plain[key] for key in KEYS if key in plain}:
                found, fault = found | lists, ""
    if fault:
        raise InvalidReply(fault)
    return found


def _broken(error: json.JSONDecodeError) -> str:
    if not error.doc[error.pos :].strip("` \r\n") or error.msg.startswith("Unterminated"):
        return "its JSON is cut off before the end"
    around = error.doc[max(error.pos - 30, 0) : error.pos + 10]
    return f"its JSON is malformed ({error.msg}) near {around!r}"
