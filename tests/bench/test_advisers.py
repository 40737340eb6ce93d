"""The simulated advisers, and the tables that score advice."""

import numpy as np
import pandas as pd
import pytest

from gasbfo.bench.analysis.advice import advice, rescues
from gasbfo.bench.cell import Key
from gasbfo.bench.methods.advisers import advised
from gasbfo.bench.problems.problem import on_unit_box
from gasbfo.bench.run import Run
from gasbfo.bench.runner import run_cell
from gasbfo.colony.settings import resolve


def test_the_right_adviser_starts_near_the_optimum_and_the_wrong_one_is_dropped():
    right, wrong = (run_cell(Key("bbob-f1-d5", f"simulated-{name}", 12, 0)) for name in ("right", "wrong"))
    assert (right.error, wrong.error) == (None, None)
    assert right.values[0][0] - right.optimum < 10 < wrong.values[0][0] - wrong.optimum
    assert right.notes["advised"] > 3 > wrong.notes["advised"]
    assert right.notes["prompt_tokens"] > len(right.transcript[1]["prompt"]) / 2


def test_a_silent_adviser_changes_nothing():
    late, alone = (run_cell(Key("bbob-f8-d2", method, 40, 0)) for method in ("simulated-late", "unadvised"))
    assert late.notes["replies"] == 1
    assert late.values == alone.values


def test_100_evaluations_in_6_dimensions_take_under_10_000_tokens_even_if_the_model_is_always_asked():
    run = Run(on_unit_box(lambda u: -1.23456789, 6), 100, 0)
    advised(run, resolve("default"), "random")
    assert run.notes["replies"] == 3
    assert 3_000 < run.notes["prompt_tokens"] + run.notes["completion_tokens"] < 10_000


def test_an_adviser_needs_to_know_the_optimum():
    assert "known argmin" in run_cell(Key("pid3", "simulated-right", 12, 0)).error


def test_the_tables():
    curves = {"alone": [[8, 4, 4, 4], [8, 4, 2, 1]], "advised": [[4, 2, 1, 1], [2, 1, 1, 1]]}
    runs = pd.DataFrame(
        {"problem": "p", "budget": 4, "method": method, "seed": seed, "gap": curve[-1], "curve": np.array(curve)}
        for method, each in curves.items()
        for seed, curve in enumerate(each)
    )
    (worth,), (freed,) = advice(runs, "alone"), rescues(runs, "alone")
    assert worth.frame.loc["advised", ["runs", "gap", "evaluations"]].tolist() == pytest.approx([2, 0.5, 0.375])
    assert freed.frame.loc["advised", "p"].tolist() == [2, 1, 1]
