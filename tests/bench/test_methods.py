import sys
from types import SimpleNamespace

import numpy as np
import pytest

from gasbfo import Fidelity, Float
from gasbfo.bench import run as ledger
from gasbfo.bench.analysis.scores import scores
from gasbfo.bench.cell import Key, Results
from gasbfo.bench.methods.catalogue import METHODS
from gasbfo.bench.methods.link import Link
from gasbfo.bench.problems.catalogue import get_problem
from gasbfo.bench.problems.problem import Problem, on_unit_box
from gasbfo.bench.run import Run
from gasbfo.bench.runner import run_cell


def cell(problem, method, budget, seed=0):
    done = run_cell(Key(problem, method, budget, seed))
    assert done.error is None
    assert len(done.values) == budget
    return done


OWN_DESIGN = ("advised", "unadvised", "simulated-")
SHARED_DESIGN = [
    pytest.param(name, marks=[pytest.mark.needs(module="torch")] if "torch" in method.imports else [])
    for name, method in METHODS.items()
    if not (method.needs_model or name.startswith(OWN_DESIGN))
]


@pytest.mark.parametrize("method", SHARED_DESIGN)
def test_every_method_starts_from_the_shared_design_and_spends_its_budget(method):
    design = cell("hartmann3", "random", 10).values
    assert np.allclose(cell("hartmann3", method, 12).values[:10], design)


@pytest.mark.parametrize("method", ["bo-ei", "bo-pi", "bo-ucb", "cobyqa", "lq-cma-es", "bfo", "gas-bfo-lossy"])
def test_methods_solve_a_bowl_better_than_chance(method):
    budget = 200 if method == "bfo" else 40
    assert min(cell("bbob-f1-d5", method, budget).values) < min(cell("bbob-f1-d5", "random", budget).values)


@pytest.mark.parametrize("method", ["bo-ei", "tpe", "smac", "cobyqa", "pybads", "cma-es", "lq-cma-es", "random"])
def test_a_short_run_of_an_anytime_method_is_the_start_of_a_long_one(method):
    assert METHODS[method].anytime
    assert cell("hartmann3", method, 30).first(20).values == cell("hartmann3", method, 20).values


@pytest.mark.parametrize("method", ["default", "tpe", "tpe+workers=4", "default+workers=4"])
@pytest.mark.parametrize("problem", ["choose-diabetes", "spring", "failing-f8-d3", "zdt2", "branin2-noise-low"])
def test_conditions_constraints_failures_objectives_and_noise(problem, method):
    done = cell(problem, method, 14)
    assert done.values[:10] == cell(problem, "random", 10).values
    assert (done.recommended is not None) == ("noise" in problem)


def test_cobyqa_uses_the_constraints():
    done = cell("spring", "cobyqa", 100)
    assert min(value for (value,), feasible in zip(done.values, done.feasible, strict=True) if feasible) < 1.1


def test_a_method_for_one_objective_says_so():
    assert "takes one objective" in run_cell(Key("zdt1", "cma-es", 20, 0)).error


def test_the_clock_stops_during_the_objective(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(ledger.time, "process_time", lambda: now[0])

    def slow(u):
        now[0] += 100
        return 0.0

    run = Run(on_unit_box(slow, 1), 3, 0)
    for _ in range(3):
        now[0] += 1
        run.value([0.5])
    assert run.cpu == [1, 2, 3]


def test_workers_hold_their_points_pending_together():
    run, events = Run(get_problem("branin2"), 5, 0), []
    run.in_rounds(lambda: (events.append("ask"), run.design[0]), lambda *_: events.append("tell"), 3)
    assert events == ["ask"] * 3 + ["tell"] * 3 + ["ask"] * 2 + ["tell"] * 2


@pytest.mark.parametrize(("dropout", "latency", "arrived"), [(0, 0, 1000), (0, 5, 995), (0.4, 0, 600)])
def test_the_link_loses_and_delays_results_but_bills_them_all(dropout, latency, arrived):
    run = Run(get_problem("branin2"), 1010, 0)
    link = Link(run, dropout, latency)
    for u in run.rng.random((1000, 2)):
        link.evaluate(u)
    assert not run.left
    assert len(link.known()[1]) - 10 == pytest.approx(arrived, abs=200 * dropout)


def test_a_cheap_level_is_charged_its_share_and_never_scored(tmp_path, monkeypatch):
    def dial(params):
        return params["x0"] - 10 * (params["level"] == "coarse")

    def method(run):
        for x, level in [(0.5, "coarse"), (0.9, "fine"), (0.1, "coarse"), (0.2, "coarse"), (0.1, "coarse")]:
            assert run.evaluate({"x0": x, "level": level}) == {"value": dial({"x0": x, "level": level})}
        while True:
            run.evaluate({"x0": 0.4})

    problem = Problem({"x0": Float(0, 1)}, dial, fidelity=Fidelity({"coarse": 3, "fine": 10}))
    monkeypatch.setitem(sys.modules, "levels", SimpleNamespace(problem=lambda seed: problem, method=method))
    done = run_cell(Key("levels:problem", "levels:method", 5, 0))
    assert (done.error, done.values, done.notes) == (None, [[0.9], [0.4], [0.4]], {"cheap_evaluations": 4})
    assert done.first(3).values == [[0.9]]
    Results(tmp_path).save(done)
    assert scores([done.key], Results(tmp_path)).curve[0].tolist() == [np.inf, 0.9, 0.9, 0.4, 0.4]


def test_gasbfo_uses_the_airfoils_small_network_within_its_budget():
    done = run_cell(Key("airfoil-levels", "with-fidelity", 8, 0))
    assert done.error is None and done.values
    assert 7 < len(done.values) + done.notes["cheap_evaluations"] * 22_854 / 78_406 <= 8
    problem = get_problem("airfoil-levels")
    centre = dict.fromkeys(problem.space, 0.0)
    small, large = (problem.function(centre | {"level": level}) for level in ("small", "large"))
    assert small != large == get_problem("airfoil").function(centre)
