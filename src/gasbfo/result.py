"""What a study found."""

import html
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

lazy import pandas as pd

from gasbfo.arrays import Floats
from gasbfo.store.sheets import plain_text
from gasbfo.store.trial import Event, Point, Trial, describe_waiting, partly_measured
lazy from gasbfo.advice import phrases
lazy from gasbfo.advice.accounts import Account
lazy from gasbfo.advice.usage import Usage
lazy from gasbfo.known.related import RelatedAccount
lazy from gasbfo.space.descriptors import Descriptors
lazy from gasbfo.store.definition import Definition
lazy from gasbfo.surrogate.archive import Archive

SHOWN = 5  # Pareto points in a summary
SUGGESTIONS = 3  # of each source in a summary
TRENDS = 20  # of each source in a summary: one for each parameter of most studies


@runtime_checkable
class Readable(Protocol):
    """A `Study`, as its result and its report know it."""

    def snapshot(self) -> Snapshot: ...

    def report(self, path: str | PathLike[str] | None = None) -> Path: ...

    def to_frame(self) -> pd.DataFrame: ...


@dataclass(frozen=True, eq=False)
class Calibration:
    """What the measurements of a study's matches say of its parameters."""

    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)  # 95%, for each Float and Int
    undetermined: list[str] = field(default_factory=list)  # those that the data cannot pin down
    noise: dict[str, float] = field(default_factory=dict)  # each curve's scatter about the fit, in its own units
    note: str = ""  # why intervals are missing, or in doubt
    fitted: dict[str, Floats] = field(default_factory=dict, repr=False)  # what the recommended trial simulated

    def summary(self) -> list[tuple[str, str]]:
        pinned = {name: ends for name, ends in self.intervals.items() if name not in self.undetermined}
        lines = [
            ("95% intervals", ", ".join(f"{name} {low:.6g} to {high:.6g}" for name, (low, high) in pinned.items())),
            ("undetermined", ", ".join(self.undetermined)),
            ("noise", describe(self.noise)),
            ("calibration", self.note),
        ]
        return [line for line in lines if line[1]]


@dataclass(frozen=True, repr=False, eq=False)
class Result[S: Readable = Any]:
    """A snapshot of a study. `x` and `fun` are None if nothing is feasible or there are several objectives."""

    x: Any  # the recommended point, in the form that the objective takes
    fun: float | None  # its value in the user's sign; under noise, the estimate
    interval: tuple[float, float] | None  # around `fun`, if that is an estimate
    recommended: Trial | None  # the trial at `x`
    best: Trial | None  # the best feasible observation; under noise it may be a lucky draw
    nfev: int  # finished evaluations, pruned and failed ones included
    success: bool
    message: str
    objectives: dict[str, str]  # "min" or "max" by metric
    pareto: list[Trial]
    trials: list[Trial]
    usage: Usage | None  # the language model's spend and guard counts, if one was consulted
    cost: float = 0  # of the finished evaluations, in full ones
    guards: dict[str, int] = field(default_factory=dict)  # how often each guard acted
    advice: list[Account] = field(default_factory=list)  # for each model or person: advice, gain and cost
    related: list[RelatedAccount] = field(default_factory=list)  # how far each related study is trusted
    descriptors: dict[str, Descriptors] = field(default_factory=dict)  # those that a model gives, by parameter
    calibration: Calibration | None = None  # None without a `Match`, or with `estimate=False`
    study: S | None = None  # the study as it is now; None in a pickled copy

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"study": None}

    def report(self, path: str | PathLike[str] | None = None) -> Path:
        """Write the study as one HTML page, and return its path."""
        return self._live().report(path)

    def to_frame(self) -> pd.DataFrame:
        """One row per trial of the study."""
        return self._live().to_frame()

    def _live(self) -> S:
        if self.study is None:
            raise ValueError(
                "A copied or pickled result has no study. Run with storage=PATH, and use Study.open(PATH)."
            )
        return self.study

    @property
    def failures(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.state == "failed"]

    @property
    def partly_measured(self) -> list[Trial]:
        """The complete trials that still lack the metrics in their `waits_for`."""
        return partly_measured(self.trials)

    @property
    def condenser(self) -> str:
        """The language model's name, or "numeric" if none was consulted."""
        return self.usage.model if self.usage else "numeric"

    def summary(self) -> list[tuple[str, str]]:
        """Labelled lines, of which the printed and the notebook forms are made."""
        lines = [("message", self.message), ("success", str(self.success))]
        if self.recommended and self.best:
            name = f"{next(iter(self.objectives))}, {next(iter(self.objectives.values()))}imised"
            where = f"trial {self.recommended.number}"
            if self.interval:
                where = f"estimate for {where}, between {self.interval[0]:.6g} and {self.interval[1]:.6g}"
            lines += [("fun", f"{self.fun:.6g} ({name}; {where})"), ("x", describe(self.recommended.point))]
            if self.interval:
                lines.append(
                    ("best observed", f"{self.best.value:.6g} (trial {self.best.number}; may be a lucky draw)")
                )
            if len(self.recommended.metrics) > 1:
                lines.append(("metrics", describe(self.recommended.metrics)))
            if self.recommended.notes:
                lines.append(("notes", describe(self.recommended.notes)))
            lines += self.calibration.summary() if self.calibration else []
        elif self.pareto:
            lines.append(("pareto", f"{len(self.pareto)} points"))
            for trial in self.pareto[:SHOWN]:
                reached = {name: trial.metrics[name] for name in self.objectives}
                lines.append((f"trial {trial.number}", f"{describe(reached)} at {describe(trial.point)}"))
        failures = self.failures
        counts = {
            "pruned": sum(trial.state == "pruned" for trial in self.trials),
            "at a cheaper level": sum(trial.is_cheap for trial in self.trials),
            "failed": len(failures),
        }
        kinds = ", ".join(f"{number} {kind}" for kind, number in counts.items() if number)
        lines.append(("nfev", f"{self.nfev} ({kinds})" if kinds else str(self.nfev)))
        if self.cost != self.nfev:
            lines.append(("cost", f"{self.cost:,.2f} full evaluations"))
        if failures and (self.success or failures[0].message.strip() not in self.message):
            lines.append(("first failure", f"trial {failures[0].number}: {failures[0].message[:300]}"))
        if (waiting := describe_waiting(self.trials)) not in self.message:
            lines.append(("partly measured", waiting))
        lines.append(("condenser", str(self.usage) if self.usage else "numeric (no language model)"))
        lines += [("related", str(each)) for each in self.related]
        for name, table in self.descriptors.items():
            lines.append(("descriptors", "; ".join(filter(None, [f"{name}: {table.origin}", ", ".join(table.names)]))))
        for account in self.advice:
            lines += self._advice_lines(account)
        if self.guards and self.usage:  # without a model, they are the search's own affair
            lines.append(("guards", describe(self.guards)))
        return [(label, " ".join(plain_text(text).split())) for label, text in lines]

    def _advice_lines(self, account: Account) -> list[tuple[str, str]]:
        """The account, then the latest suggestions: of a model's many, those that were tried. Then the trends."""
        tried = [each for each in account.suggestions if each.trial is not None]
        lines = [("advice", str(account))]
        for each in (tried if account.is_model and tried else account.suggestions)[-SUGGESTIONS:]:
            trial = None if each.trial is None else self.trials[each.trial]
            outcome = "not tried"
            if trial:
                reached = {name: trial.metrics[name] for name in self.objectives if name in trial.metrics}
                told = describe(reached or trial.metrics) if trial.state == "complete" else trial.state
                outcome = f"trial {trial.number}, {told}"
            lines.append(("suggested", f"{describe(each.values)} ({outcome}) {each.note[:100]}"))
        for opinion in phrases.most_important(account.trends, TRENDS):
            lines.append(("avoid" if opinion.region else "trend", phrases.line(opinion)))
        if len(account.trends) > TRENDS:
            lines.append(("trend", f"{len(account.trends) - TRENDS:,} more, of less importance"))
        return lines

    def __repr__(self) -> str:
        return aligned(self.summary())

    def _repr_html_(self) -> str:
        row = '<tr><th>{}</th><td style="text-align:left">{}</td></tr>'
        rows = "".join(row.format(*map(html.escape, line)) for line in self.summary())
        return f'<table class="tex2jax_ignore mathjax_ignore">{rows}</table>'


class Snapshot(NamedTuple):
    """One consistent reading of a study: all that a report is made from."""

    definition: Definition
    result: Result
    events: list[Event]
    archive: Archive
    progress: str
    running: set[int]  # the numbers of the trials that a live run holds
    path: Path | None


def describe(point: Point) -> str:
    """Names and values on one line, to six digits."""
    return ", ".join(f"{k}={v:.6g}" if isinstance(v, float) else f"{k}={v!r}" for k, v in point.items())


def aligned(lines: list[tuple[str, str]]) -> str:
    width = max(len(label) for label, _ in lines)
    return "\n".join(f"{label:>{width}}: {text}" for label, text in lines)
