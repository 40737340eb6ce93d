from dataclasses import replace

import numpy as np
import pytest
from colony_runs import Run, archive, bowl
from scipy.spatial.distance import pdist

from gasbfo.colony.loop import Colony, horizon
from gasbfo.colony.settings import PAPER
from gasbfo.colony.state import dump, load
from gasbfo.space.box import Box
from gasbfo.space.parameters import Choice, Float, Int
from gasbfo.space.space import Space
from gasbfo.surrogate import fitter

SQUARE = Box.unit(2)


def distinct(x):
    return len(np.unique(x.round(10), axis=0)) == len(x)


def test_it_starts_with_a_latin_hypercube_and_finds_a_minimum():
    run = Run(bowl, Box.unit(3), 40)
    assert (np.arange(10) == np.sort(np.floor(10 * run.x[:10]), axis=0).T).all()
    assert run.sources[:11] == ["design"] * 10 + ["forager"]
    assert run.y.min() < 1e-3


def test_the_seed_decides_the_run():
    first, again, other = (Run(bowl, SQUARE, 15, seed=seed).x for seed in (1, 1, 2))
    assert (first == again).all()
    assert not (first == other).any()


@pytest.mark.parametrize("settings", [PAPER, replace(PAPER, dropout=0.4, latency=2)])
def test_a_saved_state_continues_bit_for_bit(settings):
    unbroken, resumed = (Run(bowl, SQUARE, 30, settings, reload=reload) for reload in (False, True))
    assert (unbroken.x == resumed.x).all()
    assert unbroken.events == resumed.events
    assert dump(unbroken.colony.state) == dump(resumed.colony.state)


def test_the_state_is_bounded():
    short, long = (len(dump(Run(bowl, SQUARE, budget).colony.state)) for budget in (25, 60))
    assert long < 1.05 * short


def test_unreadable_bytes_are_no_state():
    whole = dump(Run(bowl, SQUARE, 12).colony.state)
    assert [load(data) for data in (b"", b"\x01", whole[:-50])] == [None] * 3


def test_results_from_elsewhere_replace_the_design():
    x = np.random.default_rng(0).uniform(-0.2, 1.2, (100, 2))
    step = Colony(SQUARE, PAPER, 0).step(archive(x, [bowl(u) for u in x], 2), 100, None)
    assert step.source == "forager"
    assert bowl(step.x) < 0.02


def test_the_horizon_doubles_without_a_budget():
    assert [horizon(spent, None) for spent in (0, 99, 100, 199, 200, 400)] == [100, 100, 200, 200, 400, 800]
    assert horizon(10, 60) == 60


@pytest.mark.parametrize(("space", "size"), [({"a": Choice(["x", "y"]), "b": Int(0, 1)}, 4), ({"n": Int(1, 40)}, 40)])
def test_a_finite_space_is_exhausted_without_repeats(space, size):
    run = Run(bowl, Space(space).box(), 100)
    assert len(run.x) == size
    assert distinct(run.x)


def test_many_integers_never_repeat():
    box = Space({f"n{i}": Int(0, 3) for i in range(30)}).box()
    run = Run(bowl, box, 50)
    assert distinct(run.x)
    assert (box.snap(run.x) == run.x).all()
    assert run.y.min() < run.y[:10].min()


@pytest.mark.parametrize(("told", "apart"), [(0, 0.03), (12, 0.02)])
def test_asks_without_tells_are_apart(told, apart):
    x = np.random.default_rng(0).random((told, 2))
    colony, pending = Colony(SQUARE, PAPER, 0), []
    for number in range(told, told + 25):
        pending.append(colony.step(archive(x, [bowl(u) for u in x], 2, pending=pending), number, 100).x)
    assert pdist(pending).min() > apart


@pytest.mark.parametrize("value", [0.0, 7.0, np.nan])
def test_constant_or_failing_objectives_fill_the_space(value):
    run = Run(lambda x: value, SQUARE, 30)
    assert len(run.x) == 30
    assert pdist(run.x).min() > 0.05


@pytest.mark.parametrize("scale", [2.0**-60, 2.0**60, 2.0**900])
def test_the_objectives_scale_changes_nothing(scale):
    assert (Run(lambda x: scale * bowl(x), SQUARE, 25).x == Run(bowl, SQUARE, 25).x).all()


@pytest.mark.parametrize("bad", [np.nan, 1e50])
def test_failures_and_penalties_are_avoided(bad):
    run = Run(lambda x: bad if x[0] > 0.55 else bowl(x), SQUARE, 50)
    assert np.nanmin(run.y) < 1e-3
    assert (run.x[25:, 0] > 0.55).mean() < 0.2


def test_one_parameter_with_its_optimum_on_a_bound():
    run = Run(lambda x: x[0], Box.unit(1), 30)
    assert 0 <= run.y.min() < 0.005


@pytest.mark.parametrize("constraint", ["a + b >= 1", "a + b == 1", "a * a + b * b >= 0.5"])
def test_constraints_on_parameters_hold(constraint):
    box = Space({"a": Float(0, 1), "b": Float(0, 1)}, [constraint]).box()
    run = Run(bowl, box, 35)
    assert len(run.x) == 35
    assert box.feasible(run.x).all()
    assert run.y.min() < 0.1


def test_a_numerical_fault_costs_no_trial(monkeypatch):
    def broken(*_):
        raise np.linalg.LinAlgError

    monkeypatch.setattr(fitter, "fitted", broken)
    run = Run(bowl, SQUARE, 13)
    assert len(run.x) == 13
    assert run.guards("numerical fault") == 3
