"""Reading the text of a constraint or a formula into a tree, whose names are those of parameters and metrics."""

import ast
import math
import re
from collections.abc import Container, Iterable, Iterator, Mapping

from gasbfo.space.expressions.arithmetic import IF_ACTIVE

LONGEST_TEXT = 50_000

_LOGIC = {"and": "and", "or": "or", "not": "not", "in": "in"}
_VALUES = {"None": "None", "True": "True", "False": "False", "true": "True", "false": "False"}
_WORDS = _LOGIC | _VALUES
_NAME = r"[^\W\d][\w.]*"
_TOKEN = re.compile(
    rf"""(?P<literal>"[^"]*"|'[^']*'|\d[\w.]*)|`(?P<quoted>[^`]+)`|\bx\[(?P<index>\d+)\]|(?P<name>{_NAME})"""
)
_CALL = re.compile(r"\s*\(")
_QUOTED = r""""[^"]*"|'[^']*'|`[^`]+`"""
_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!=", "\N{MINUS SIGN}": "-", "\n": " ", "\r": " ", "\xa0": " "})


def read(text: str, parameters: Container[str]) -> ast.expr:
    """Names are hidden from Python's parser as _0, _1, ..., so that its rules do not apply: `lambda` is fine."""
    if len(text) > LONGEST_TEXT:
        raise ValueError(f"it is longer than the limit of {LONGEST_TEXT:,} characters")
    names: dict[str, str] = {}

    def hidden(match: re.Match[str]) -> str:
        if match["literal"] or match["name"] in _WORDS:
            return match["literal"] or _WORDS[match["name"]]
        if match["name"] == "pi" and "pi" not in parameters:
            return f" {math.pi!r} "
        placeholder = f"_{len(names)}"
        names[placeholder] = _name(match)
        return f" {placeholder} "

    source = _TOKEN.sub(hidden, text)
    tree = _parse(re.sub(rf"({_QUOTED})|.", lambda m: m[1] or m[0].translate(_SIGNS), source, flags=re.DOTALL).strip())
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            if node.id not in names:
                raise ValueError(f"put the name {node.id!r} in `backticks`")
            node.id = names[node.id]
    return tree


def substituted(text: str, replacements: Mapping[str, str]) -> str:
    """The text with these in place of the names that they stand for. Labels and functions are left alone."""

    def replaced(match: re.Match[str]) -> str:
        is_called = _CALL.match(text, match.end())
        if match["literal"] or match["name"] in _WORDS or is_called:
            return match[0]
        return replacements.get(_name(match), match[0])

    return _TOKEN.sub(replaced, text)


def _name(token: re.Match[str]) -> str:
    return token["quoted"] or token["name"] or f"x{token['index']}"


def _parse(source: str) -> ast.expr:
    try:
        return ast.parse(source, mode="eval").body
    except RecursionError, MemoryError:
        raise ValueError("it is nested too deeply") from None
    except SyntaxError:
        if re.search(r"(?<![<>=!])=(?![=<>])", source):
            raise ValueError("write == for an equality") from None
        raise ValueError(
            "it cannot be read. Write it like 2 * a + b <= 1, and put a name with spaces or signs in `backticks`"
        ) from None


def names_in(*nodes: ast.expr, counted: bool = True) -> Iterator[str]:
    """The names that these read. Without `counted`, not those that count as 0 where they are inactive."""
    stack: list[ast.AST] = list(nodes)
    while stack:
        match stack.pop():
            case ast.Name(id=name):
                yield name
            case ast.Call(func=ast.Name(id=called)) if called == IF_ACTIVE and not counted:
                pass
            case ast.Call(args=arguments):
                stack += arguments
            case node if counted or not isinstance(node, ast.Compare):
                stack += ast.iter_child_nodes(node)


def spelled(name: str) -> str:
    """A name as a constraint must write it."""
    return name if name.isidentifier() and re.fullmatch(_NAME, name) and name not in _WORDS else f"`{name}`"


def refuse_bare_names(text: str, parameters: Iterable[str], metrics: Iterable[str] = ()) -> None:
    """Refuse a name that stands without backticks where it would be read as something else, as feed-rate would."""
    misread = [name for name in parameters if _is_misread(name)]
    misread += [name for name in metrics if _is_misread(name) or name == "pi"]
    present = sorted((name for name in misread if name in text), key=len, reverse=True)
    if not present:
        return
    whole_words = "|".join(map(_whole_word, present))
    for match in re.finditer(rf"(?P<bare>{whole_words})|{_QUOTED}", text):
        if name := match["bare"]:
            raise ValueError(
                f"put the name {name!r} in backticks, as in `{name}`. If you mean arithmetic, space it differently"
            )


def _is_misread(name: str) -> bool:
    """A name without a letter is left alone: a parameter called 1 must not take that number away."""
    return name in _VALUES or (not re.fullmatch(_NAME, name) and any(map(str.isalpha, name)))


def _whole_word(name: str) -> str:
    before, after = (bool(re.match(r"\w", end)) for end in (name[0], name[-1]))
    return r"(?<![\w.])" * before + re.escape(name) + r"(?![\w.])" * after
