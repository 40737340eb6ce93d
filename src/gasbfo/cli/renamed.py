"""Noticing that a study file was renamed, before an empty study starts beside the full one."""

from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from gasbfo.study.study import Study
from gasbfo.wording import count


def refuse_if_renamed(path: Path, names: Collection[str], storage_of: Callable[[Path], Path]) -> None:
    """Raise if a study of these parameters lies beside the file at `path`, and no study file leads to it."""
    claimed = set()
    for other in path.parent.glob("*.toml", case_sensitive=False):
        claimed.add(other.with_suffix(".db"))
        with suppress(OSError, ValueError):
            claimed.add(storage_of(other))
    for stored in sorted(set(path.parent.glob("*.db")) - claimed):
        if trials := _trials_in(stored, names):
            raise ValueError(
                f"{path.name} has no study yet, but {stored.name} beside it has {count(trials, 'trial')} of the same "
                f"parameters and no study file. To go on with it, rename {path.name} to {stored.stem}.toml, or put "
                f'storage = "{stored.name}" at its top. To start afresh, put storage = "{path.stem}.db" there.'
            )


def _trials_in(stored: Path, names: Collection[str]) -> int:
    """0 for a file that is no study, or one of other parameters. The study file may have gained some since."""
    with suppress(OSError, ValueError), Study.open(stored) as study:
        return len(study.trials) if set(study.space.names) <= set(names) else 0
    return 0
