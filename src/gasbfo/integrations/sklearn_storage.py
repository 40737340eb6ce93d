"""A file for each problem, as scikit-learn fits copies of one search to many sets of data."""

import hashlib
import inspect
import logging
import pickle
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import joblib
import numpy as np
from scipy import sparse

from gasbfo.space.fingerprint import digest, fingerprint, name_of
from gasbfo.store.file import NotAStudy
from gasbfo.study.study import Study

PROBLEM = "search"  # the kind of event that says whose file it is. The first one counts


def open_study(storage: str | PathLike[str], problem: dict[str, Any], create: Callable[[Path], Study]) -> Study:
    """The study in `storage`, or beside it if that has another problem's. `problem` has all that decides a score."""
    path, ours = Path(storage).expanduser(), {name: _digest(name, part) for name, part in problem.items()}
    if (theirs := _problem_in(path) or ours) == ours:
        study = create(path)
        if (theirs := _claim(study, ours)) == ours:  # unless a search in another process came first
            return study
        study.close()
    beside = path.with_stem(f"{path.stem}-{digest(repr(ours))}")
    if not beside.exists():
        differing = " and ".join(name for name in ours if ours[name] != theirs.get(name))
        message = "%s holds a search that differs in its %s, so this one starts afresh in %s."
        logging.getLogger("gasbfo").warning(message, path, differing, beside)
    study = create(beside)
    _claim(study, ours)
    return study


def _problem_in(path: Path) -> dict[str, str] | None:
    if not path.is_file():
        return None
    try:
        study = Study.open(path)
    except NotAStudy:  # another process is creating it; or else creating it will say what is wrong
        return None
    with study:
        has_trials, claims = bool(study.trials), study.events(PROBLEM)
    if has_trials and not claims:
        raise ValueError(f"{path} holds a study that no GasbfoSearchCV made. Use another file, with this as related.")
    return claims[0].data if claims else None


def _claim(study: Study, problem: dict[str, str]) -> dict[str, str]:
    if not study.events(PROBLEM):
        study.record(PROBLEM, problem)
    return study.events(PROBLEM)[0].data


def _digest(name: str, part: Any) -> str:
    hashed = hashlib.sha256()
    pickler = _Describer(SimpleNamespace(write=hashed.update), protocol=5)
    pickler.fast = True  # equal objects must look alike, whether or not they are one object
    try:
        pickler.dump(part)
    except (pickle.PicklingError, TypeError, ValueError, RecursionError) as error:
        raise TypeError(f"With storage, the {name} must be picklable, to be known again: {error}") from error
    return hashed.hexdigest()[:16]


class _Describer(pickle.Pickler):
    """Writes what is the same in every process. Unlike `joblib.hash`, it takes lambdas, and sees a function's edits."""

    def persistent_id(self, value: Any) -> str | None:
        if inspect.isfunction(value):
            return fingerprint(value)
        if inspect.isclass(value) or inspect.ismodule(value):
            return name_of(value)
        if isinstance(value, set | frozenset):
            return repr(sorted(_digest("set", each) for each in value))
        if sparse.issparse(value):  # fitting may sort its entries in place
            rows = sparse.csr_array(value, copy=True)
            rows.sum_duplicates()
            return joblib.hash([rows.shape, rows.data, rows.indices, rows.indptr])
        if type(value) in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            return joblib.hash(np.ascontiguousarray(value))
        if hasattr(value, "iloc") and value.ndim == 2:  # pandas may group the same columns in other blocks
            return _digest("data", [(name, column.array) for name, column in value.items()])
        return None
