"""Reading what the user knows, to store it with the study. A file that is gone or unchanged is not read again."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
lazy import logging

from gasbfo.space.axes import Axis, Categorical, make_axis
from gasbfo.space.descriptors import FROM_MODEL, MODEL_LABELS, MODEL_LABELS_IN_ALL, Descriptors
from gasbfo.space.messages import naming
from gasbfo.space.parameters import Choice
from gasbfo.store.definition import Attachment, Definition, as_stored
from gasbfo.store.history import Change
from gasbfo.store.sheets import plain_text
lazy from gasbfo.known.catalogue import Catalogue
lazy from gasbfo.known.read_candidates import read_candidates
lazy from gasbfo.known.read_descriptors import read_descriptors
lazy from gasbfo.known.read_related import read_one, related_sources
lazy from gasbfo.known.tables import is_path

CHANGED_MEANWHILE = "The study was redefined by another process meanwhile. Try again."


def described(spec: Any, stored: Definition | None, *, keep: bool) -> Any:
    """A space as users give it, with its descriptors read. With `keep`, a Choice without any gets the stored ones."""
    if not isinstance(spec, Mapping | list | tuple):
        return spec
    named = spec if isinstance(spec, Mapping) else {f"x{j}": given for j, given in enumerate(spec)}
    read = {name: _described(name, given, stored, keep) for name, given in named.items()}
    tables = [each.descriptors for each in read.values() if isinstance(each, Choice) and each.descriptors]
    sizes = [len(table.rows) for table in tables if table.from_model]
    if max(sizes, default=0) > MODEL_LABELS or sum(sizes) > MODEL_LABELS_IN_ALL:
        raise ValueError(
            f'descriptors="model" serves up to {MODEL_LABELS} labels in a Choice and {MODEL_LABELS_IN_ALL} in a space, '
            f"not {' + '.join(map(str, sizes))}. Give a table."
        )
    return read if isinstance(spec, Mapping) else list(read.values())


def _described(name: str, given: Any, stored: Definition | None, keep: bool) -> Any:
    before = stored.space.axes.get(name) if stored else None
    kept = before.parameter.descriptors if isinstance(before, Categorical) else None
    given = Choice(given) if kept and keep and isinstance(given, list) else given
    if not isinstance(given, Choice) or (given.descriptors is None and not (kept and keep)):
        return given
    with naming(name):
        axis: Any = make_axis(replace(given, descriptors=None))
        if isinstance(given.descriptors, str) and given.descriptors == FROM_MODEL:
            return replace(axis.parameter, descriptors=_from_model(axis, before))
        if kept and (given.descriptors is None or _is_gone(given.descriptors)):
            assert isinstance(before, Categorical)
            if as_stored(axis.plains) == as_stored(before.plains):
                return replace(axis.parameter, descriptors=kept)
        if given.descriptors is None:
            return axis.parameter
        return replace(axis.parameter, descriptors=read_descriptors(given.descriptors, axis.parameter.choices))


def _from_model(axis: Categorical, before: Axis | None) -> Descriptors:
    """The stored rows of the labels that remain, also from a user's table. A new label makes a table wanted."""
    if isinstance(before, Categorical) and (kept := before.parameter.descriptors):
        by_label = dict(zip(map(as_stored, before.plains), kept.rows, strict=True))
        rows = [by_label.get(as_stored(plain)) for plain in axis.plains]
        if None in rows and not kept.from_model:
            raise ValueError(
                "its stored descriptors are yours, and lack a new label. Give a table that has it; or, to ask a "
                "model, first change the space to have none"
            )
        if any(rows):
            filled = tuple((None,) * len(kept.names) if row is None else row for row in rows)
            return replace(kept, rows=filled, wanted=kept.wanted or None in rows)
    return Descriptors((), ((),) * axis.levels, wanted=True)


class Attaching:
    """Related studies and candidates for a definition. None keeps the `stored` ones, and False removes them."""

    def __init__(self, definition: Definition, stored: Definition | None, related: Any, candidates: Any) -> None:
        self._definition = replace(definition, id=stored.id) if stored else definition
        self._contents: dict[str, bytes] = {}
        self._given: dict[str, Any] = {}
        if related is not None:
            before = {each.name: each for each in (stored.related if stored else ())}
            sources = [] if related is False else related_sources(related)
            self._given["related"] = tuple(self._related(name, source, before.get(name)) for name, source in sources)
        if candidates is False:
            self._given["candidates"] = None
        elif candidates is not None:
            self._given["candidates"] = self._candidates(candidates, stored.candidates if stored else None)

    def attach(self, change: Change, definition: Definition, stored: Definition | None) -> Definition:
        """The definition with them. Their contents are added to the change, unless the `stored` one has those."""
        kept: dict[str, Any] = {"related": stored.related, "candidates": stored.candidates} if stored else {}
        definition = replace(definition, **(kept | self._given))
        at_hand = {*self._contents, *(each.digest for each in (stored.attachments if stored else ()))}
        if any(each.digest not in at_hand for each in definition.attachments):
            raise ValueError(CHANGED_MEANWHILE)
        change.attachments |= self._contents
        return definition

    def _related(self, name: str, source: Any, before: Attachment | None) -> Attachment:
        origin = self._origin(source)
        if before and (_is_gone(source) or (origin and origin == before.origin)):
            return before
        study = read_one(name, source, self._definition)
        attachment = self._attachment(name, study.dump(), len(study.points), origin)
        if study.notes and not (before and before.digest == attachment.digest):
            logging.getLogger("gasbfo").warning("%s", plain_text(f"Related to {name}: {' '.join(study.notes)}"))
        return attachment

    def _candidates(self, source: Any, before: Attachment | None) -> Attachment:
        origin, space = self._origin(source), self._definition.space
        name = Path(source).name if is_path(source) else "table"
        if before and ((_is_gone(source) and name == before.name) or (origin and origin == before.origin)):
            return before
        table = read_candidates(source, space)
        if space.constraints and not space.missing_functions and not Catalogue(table, space).allowed.any():
            raise ValueError(f"None of the {len(table):,} candidates meets the constraints on parameters.")
        return self._attachment(name, table.dump(), len(table), origin)

    def _attachment(self, name: str, content: bytes, rows: int, origin: str) -> Attachment:
        digest = hashlib.sha256(content).hexdigest()
        self._contents[digest] = content
        return Attachment(name, digest, rows, origin)

    def _origin(self, source: Any) -> str:
        """A digest of a table's file, and of all that decides how it is read. Other sources have none."""
        if not is_path(source) or not (path := Path(source).expanduser()).is_file():
            return ""
        if path.suffix.lower() not in (".csv", ".tsv", ".txt", ".xlsx"):  # closing a study's file would unlock it
            return ""
        reader = as_stored([self._definition.space.to_plain(), self._definition.goals.to_plain()])
        with path.open("rb") as file:
            return hashlib.file_digest(file, lambda: hashlib.sha256(reader)).hexdigest()


def _is_gone(source: Any) -> bool:
    return is_path(source) and not Path(source).expanduser().exists()
