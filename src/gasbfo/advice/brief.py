"""The described prompt: the user's problem and its true evaluations, by name and in natural units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gasbfo.advice.named import NamedPoints
from gasbfo.llm.exchange import one_line
from gasbfo.pheromone.digest import Digest
from gasbfo.pheromone.emission import MAX_REGIONS
from gasbfo.pheromone.prompt import anonymous_prompt, digits_for, in_sections
from gasbfo.pheromone.reply import Form, unit_form
from gasbfo.space.goals import Goals, pareto_mask
from gasbfo.space.space import Space
from gasbfo.store.trial import MODEL, Trial

# Rows of the digest, however long the study: the best, the latest, the latest that the model advised, a sample of
# the rest, and the latest failures.
BEST, LATEST, ADVISED, OTHERS, FAILURES = 8, 3, 4, 5, 4
OTHER_METRICS = 6

_ROLE = "You are an expert in the field of the problem below. You advise an optimizer whose evaluations are expensive."


@dataclass(frozen=True)
class Brief:
    """All that a model may be told of a study. If `anonymous`, it is told none of it, and sees only the digest."""

    space: Space
    goals: Goals
    description: str | None
    trials: Sequence[Trial]
    anonymous: bool = False

    def form(self, digest: Digest) -> Form:
        """How the reply to `prompt` gives its positions."""
        return unit_form(digest.dimension) if self.anonymous else NamedPoints(self.space).form()

    def prompt(self, digest: Digest) -> str:
        """The described prompt does not depend on `digest`, so it can be read before the colony asks."""
        if self.anonymous:
            return anonymous_prompt(digest)
        points = NamedPoints(self.space)
        return in_sections(
            Role=_ROLE,
            Problem=self._problem(),
            Parameters=points.describe(),
            Evidence="\n".join(self._results(points) + self._failures(points)) or "Nothing has been evaluated yet.",
            Output=self._contract(),
        )

    def _problem(self) -> str:
        verbs = {"min": "minimise", "max": "maximise"}
        aims = " and ".join(f"{verbs[way]} {name}" for name, way in self.goals.objectives.items())
        constraints = [each.label for each in self.space.constraints] + list(self.goals.constraints)
        lines = [
            (self.description or "").strip(),
            f"Goal: {aims}.",
            f"Constraints: {'; '.join(constraints)}" if constraints else "",
        ]
        return "\n".join(filter(None, lines))

    def _results(self, points: NamedPoints) -> list[str]:
        complete = [trial for trial in self.trials if trial.state == "complete"]
        if not complete:
            return []
        ranked = self._ranked(complete)
        rest = ranked[BEST:]
        sample = [rest[round(i)] for i in np.linspace(len(rest) - 1, 0, min(OTHERS, len(rest)), endpoint=False)]
        advised = [trial for trial in complete if trial.source.startswith(MODEL)][-ADVISED:]
        chosen = {trial.number for trial in ranked[:BEST] + complete[-LATEST:] + advised + sample}
        shown = [trial for trial in ranked if trial.number in chosen]
        digits = {name: _digits(name, shown[:BEST]) for name in self._metrics(shown)}
        lines = [
            f"{len(shown)} of {len(complete)} results, best first:",
            ", ".join(["trial", *self.space.names]) + " -> " + ", ".join(digits),
        ]
        for trial in shown:
            metrics = [f"{trial.metrics[name]:.{n}g}" if name in trial.metrics else "-" for name, n in digits.items()]
            flag = " (infeasible)" * (not trial.feasible) + " (your advice)" * trial.source.startswith(MODEL)
            lines.append(f"{trial.number}, {points.show(trial.point)} -> {', '.join(metrics)}{flag}")
        return lines

    def _ranked(self, complete: list[Trial]) -> list[Trial]:
        """Feasible trials first, the Pareto front first among them, then by mean rank over the objectives."""
        losses = np.array([self.goals.losses(trial.metrics) for trial in complete])
        feasible = np.array([trial.feasible for trial in complete])
        front = np.zeros(len(complete), dtype=bool)
        front[feasible] = pareto_mask(losses[feasible])
        ranks = losses.argsort(axis=0, kind="stable").argsort(axis=0).sum(axis=1)
        return [complete[i] for i in np.lexsort((ranks, ~front, ~feasible))]

    def _metrics(self, shown: list[Trial]) -> list[str]:
        """The objectives, the metrics that constraints mention, and a few more."""
        reported = dict.fromkeys(name for trial in shown for name in trial.metrics if name not in self.goals.names)
        constrained = [name for name in reported if any(name in text for text in self.goals.constraints)]
        return [
            *self.goals.names,
            *constrained,
            *[name for name in reported if name not in constrained][:OTHER_METRICS],
        ]

    def _failures(self, points: NamedPoints) -> list[str]:
        failed = [trial for trial in self.trials if trial.state == "failed"]
        if not failed:
            return []
        lines = [f"{len(failed)} failed. The latest ({', '.join(['trial', *self.space.names])} -> error):"]
        return lines + [
            f"{trial.number}, {points.show(trial.point)} -> {one_line(trial.message, 100)}"
            for trial in failed[-FAILURES:]
        ]

    def _contract(self) -> str:
        evidence = any(trial.state in ("complete", "failed") for trial in self.trials)
        task = (
            "From what you know of such problems and from the evidence, propose untried settings that could beat the "
            "best so far, here or somewhere quite different."
            if evidence
            else f"From what you know of such problems, propose the {MAX_REGIONS} different settings to try first."
        )
        return (
            f"{task} Reply with one JSON object, on one line, and nothing else. Its keys are:\n"
            f'"regions": a list of at most {MAX_REGIONS} objects, most promising first, each with '
            '"centre" (an object with a value for every parameter, by name, within its bounds), '
            '"lengthscale" (how far around it to search, as a share of each range, such as 0.1), '
            '"weight" (its promise, from 0 to 1) and "rationale" (one short sentence);\n'
            '"hypothesis": one sentence on what matters most;\n'
            '"confident": true only if you have strong grounds.'
        )


def _digits(metric: str, trials: list[Trial]) -> int:
    """Enough to tell the best trials apart, short of printing their rounding noise."""
    values = [value for trial in trials if np.isfinite(value := trial.metrics.get(metric, np.nan))]
    return min(digits_for(min(values, default=0), max(values, default=0)), 12)
