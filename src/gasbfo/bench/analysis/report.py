"""An experiment's report: its tables, its figures and its tidy results."""

import re
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from gasbfo.bench.cell import Results
from gasbfo.bench.experiments import Experiment
from gasbfo.bench.runner import keys, stored_names
from gasbfo.extras import needs_extra
from gasbfo.files import whole_file

with needs_extra("bench"):
    import pandas as pd

    from gasbfo.bench.analysis.scores import scores
    from gasbfo.bench.analysis.table import Table, escaped
    from gasbfo.report.saving import check_free, is_figure, save_figure

# An analysis: the module with the function of that name, which makes its tables, and the name of its figure.
ANALYSES = {
    "leads": ("leads", "convergence"),
    "halves": ("leads", None),
    "savings": ("savings", None),
    "failures": ("leads", None),
    "speedup": ("leads", None),
    "advice": ("advice", "convergence"),
    "rescues": ("advice", None),
    "quality": ("paper", "convergence"),
    "margins": ("paper", None),
    "survival": ("paper", "survival"),
    "variants": ("paper", "variants"),
    "cost": ("paper", None),
    "retention": ("paper", "retention"),
}
FIGURE_BUDGET = 400  # the paper's reference tier; figures show the stored budget nearest to it
OPENINGS = frozendict(  # by which our own files are known
    {
        "runs.csv": rb"problem,method,budget,seed,gap,unsolved,optimum,best_known,",
        "traces.csv": rb"problem,method,budget,seed,evaluation,gap\r?\n",
        "report.md": rb"# .*\s+.* cells are stored\. .*; gasbfo otherwise used its numeric condenser\.\r?\n",
    }
)


class Report:
    """What is stored of an experiment. `runs` has one row a run, and `tables` the analyses."""

    def __init__(self, experiment: Experiment, results: Results, model: str | None = None) -> None:
        wanted = keys(experiment, model)
        self.experiment, self.runs = experiment, scores(wanted, results)
        self.subject = next(iter(stored_names(experiment.methods, model).values()), "")
        condenser = f"Methods marked @{model} used that model" if model else "No method used a language model"
        self.summary = (
            f"{experiment.about}. {len(self.runs)} of {len(wanted)} cells are stored. {condenser}; "
            "gasbfo otherwise used its numeric condenser."
        )
        self.tables: list[Table] = []
        if not self.runs.empty:
            for name in experiment.analyses:
                self.tables += _load(ANALYSES[name][0], name)(self.runs, self.subject)
            self.tables += _caveats(self.runs)

    def text(self) -> str:
        return "\n\n".join([self.summary, *(table.text() for table in self.tables)])

    def write(self, folder: Path) -> Path:
        """Write report.md, its figures, runs.csv and traces.csv. Returns the report's path."""
        folder.mkdir(parents=True, exist_ok=True)
        figures = (
            [] if self.runs.empty else list(filter(None, (ANALYSES[name][1] for name in self.experiment.analyses)))
        )
        for name in [*OPENINGS, *(f"{name}.png" for name in figures)]:
            check_free(folder / name, _is_ours, "a benchmark file")
        parts = [f"# {escaped(folder.name)}", escaped(self.summary), *(table.markdown() for table in self.tables)]
        for name in figures:
            budget = min(self.runs.budget, key=lambda budget: abs(budget - FIGURE_BUDGET))
            figure = _load("figures", name)(self.runs[self.runs.budget == budget], self.subject)
            save_figure(figure, folder / f"{name}.png", _is_ours, dpi=100)
            parts.append(f"## Figure: {name} at {budget} evaluations\n\n![{name}]({name}.png)")
        traces = self.runs[["problem", "method", "budget", "seed", "curve"]].explode("curve")
        traces.insert(4, "evaluation", traces.groupby(level=0).cumcount() + 1)
        finals = self.runs.drop(columns=["curve", "gaps"])
        tables = {"runs.csv": finals, "traces.csv": traces.rename(columns={"curve": "gap"})}
        for name, table in tables.items():
            with whole_file(folder / name, replace=True) as draft:
                table.to_csv(draft, index=False)
        with whole_file(folder / "report.md", replace=True) as draft:
            draft.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
        return folder / "report.md"


def _is_ours(path: Path) -> bool:
    """A picture is ours if it says so, or is a plot that our report beside it shows."""
    content, report = path.read_bytes(), path.with_name("report.md")
    if path.name in OPENINGS:
        return bool(re.match(OPENINGS[path.name], content))
    shown = report.is_file() and _is_ours(report) and f"]({path.name})".encode() in report.read_bytes()
    return is_figure(path) or (shown and b"Software\0Matplotlib" in content)


def _load(module: str, function: str) -> Any:
    with needs_extra("bench"):
        return resolve_name(f"gasbfo.bench.analysis.{module}:{function}")


def _caveats(runs: pd.DataFrame) -> list[Table]:
    crashed = runs[runs.error.notna()].set_index(["problem", "method", "budget", "seed"])[["evaluations", "error"]]
    unsolved = runs[runs.unsolved].groupby(["problem", "method", "budget"]).size().to_frame("runs")
    best = runs[runs.best_known].groupby("problem").optimum.min().map("{:.8g}".format).to_frame("value")
    tables = [
        Table("Runs that crashed", crashed, "Each is scored on its evaluations before the crash, and is run again."),
        Table("Runs with no feasible point", unsolved, "Each is given the largest gap seen on its problem."),
        Table("Best-known values", best, "Gaps on these problems are to the best value in any stored run."),
    ]
    return [table for table in tables if not table.frame.empty]
