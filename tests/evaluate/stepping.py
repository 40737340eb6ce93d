"""What every backend must do with steps, notes and curves."""

import math
import time

import numpy as np
import pytest

import gasbfo
from gasbfo.evaluate.backends import open_backend
from gasbfo.evaluate.context import CutShort, Evaluation, RunningTrial


def check_news(folder, **where):
    """Run a job of each kind on the backend that `where` describes."""

    def objective(kind):  # a closure, as a worker cannot import this module
        trial = gasbfo.current_trial()
        trial.note(kind=kind)
        trial.report(3.0, 1)
        if kind == "waits":  # until the driver has heard
            for _ in range(3000):
                if (folder / "heard").exists():
                    return {"y": np.arange(3)}
                time.sleep(0.01)
        if kind == "swallows":
            try:
                trial.report(9.0, 2)
            except gasbfo.Pruned:
                return {"y": np.zeros(3)}
        trial.report(*{"behind": (9.0, 2), "nan": (math.nan, 2), "folds": (1.0, 1), "ahead": (1.0, 2)}[kind])
        return {"y": [1, 2, 3]}

    def run(kind):
        heard = []

        def listener(news):
            heard.append(news)
            if news.reports:
                (folder / "heard").touch()

        backend.submit(0, (RunningTrial(0, 0, 4, {2: 5.0}, curves=("y",)), kind), listener)
        result = backend.wait(60)[0]
        assert result.error is None
        assert all(news.notes == {"kind": kind} for news in [*heard, result.news])
        return result.value, result.news.reports

    with open_backend(Evaluation(objective), **where) as backend:
        assert run("waits")[0].curves["y"].tolist() == [0, 1, 2]
        if "executor" in where and where.get("timeout"):  # each job then starts a process, and the pool does the rest
            return
        assert run("behind") == run("swallows") == (CutShort(), {1: 3.0, 2: 9.0})
        assert run("nan") == (CutShort("The value at step 2 is nan"), {1: 3.0})
        cut, reports = run("folds")
        assert (cut.is_misfit, "cross-validation" in cut.fault, reports) == (True, True, {1: 3.0})
        value, reports = run("ahead")
        assert (value.curves["y"], reports) == (pytest.approx([1, 2, 3]), {1: 3.0, 2: 1.0})
