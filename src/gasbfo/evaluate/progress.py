"""The progress bar."""

import sys
from typing import Any

lazy from tqdm import tqdm

lazy from gasbfo.study.study import Study

_LAYOUT = "{n:.4g}/{total_fmt} |{bar:10}| {remaining} left{postfix}"
_LAYOUT_WITHOUT_BUDGET = "{n:.4g} evaluations in {elapsed}{postfix}"


class Progress:
    """Evaluations, time left, the best value and the model's spend. `show=None` means on a terminal or a notebook."""

    def __init__(self, study: Study, show: bool | None) -> None:
        self._study = study
        self._bar: Any = None
        if show is None:
            show = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in type(sys.stderr).__module__)
        if show:
            self._bar = tqdm(
                total=study.budget,
                initial=study.cost,
                bar_format=_LAYOUT if study.budget else _LAYOUT_WITHOUT_BUDGET,
                postfix=self._summary(),
                dynamic_ncols=True,
                smoothing=0,  # Parallel results come in bursts: estimate from the mean rate.
                miniters=0,
            )

    def update(self) -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(self._summary(), refresh=False)
            self._bar.update(self._study.cost - self._bar.n)

    def clear(self) -> None:
        """Make room for a message, until the next update."""
        if self._bar is not None:
            self._bar.clear()

    def close(self) -> None:
        if self._bar is not None:
            self.update()
            self._bar.close()

    def _summary(self) -> str:
        study = self._study
        if len(study.goals.names) > 1:
            best = f"{len(study.pareto)} on the Pareto front"
        else:
            best = "no best yet" if study.best is None else f"best {study.best.value:.6g}"
        usage = study.usage
        return f"{best}, " + ("numeric condenser" if usage is None else f"{usage.spend}, {usage.model}")
