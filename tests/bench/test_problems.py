import numpy as np
import pytest
from moocore import hypervolume
from scipy.optimize import minimize

from gasbfo.bench.problems import functions
from gasbfo.bench.problems.catalogue import NAMED, get_problem
from gasbfo.bench.run import Run


def at(problem, u):
    return problem.function(dict(zip(problem.space, u, strict=True)))


@pytest.mark.parametrize("name", [*NAMED, "bbob-f3-d5", "mixint-f8-d5", "constrained-f2-d5"])
def test_a_seed_fixes_the_problem_and_no_value_beats_its_optimum(name):
    problem = get_problem(name, 1)
    run = Run(problem, 1, 1)
    metrics = run.evaluate(run.design[0])
    assert set(metrics) == {*problem.objectives, *problem.constraints}
    assert run.measure(run.design[0]) == Run(get_problem(name, 1), 1, 1).measure(run.design[0])
    if problem.optimum is not None and not problem.reference and not run.violation(metrics):
        assert run.truth[0]["value"] >= problem.optimum


DIXON_PRICE = 2.0 ** -(1 - 2.0 ** -np.arange(20))
MICHALEWICZ = [2.202906, 1.570796, 1.284992, 1.923058, 1.720470, 1.570796, 1.454414, 1.756087, 1.655717, 1.570796]


@pytest.mark.parametrize(
    ("name", "argmin"),
    [
        ("hartmann3", [0.114614, 0.555649, 0.852547]),
        ("hartmann6", [0.20169, 0.150011, 0.476874, 0.275332, 0.311652, 0.6573]),
        ("michalewicz10", MICHALEWICZ),
        ("dixonprice20", DIXON_PRICE),
        ("branin2", [np.pi, 2.275]),
        ("goldstein2", [0, -1]),
        ("shekel4", [4.00004, 4.00013] * 2),
        ("styblinski7", -2.903534),
        *[(name, 1) for name in ("rosenbrock10", "levy10")],
        *[(name, 0) for name in ("rastrigin10", "ackley20", "zakharov20", "salomon6", "griewank12", "powell16")],
    ],
)
def test_classic_functions_have_their_published_minima(name, argmin):
    classic = NAMED[name]
    assert classic.function(np.zeros(classic.d) + argmin) == pytest.approx(classic.optimum, abs=1e-6)


def test_classic_functions_away_from_their_minima():
    x = np.array([1.0, 2.0])
    assert functions.rastrigin(x) == pytest.approx(5)
    assert functions.rosenbrock(x) == 100
    assert functions.zakharov(x) == 5 + 2.5**2 + 2.5**4
    assert functions.dixon_price(x) == 2 * 49
    assert functions.ackley(np.ones(2)) == pytest.approx(3.6253849)
    assert functions.levy(np.zeros(2)) == pytest.approx(0.7158446)


@pytest.mark.parametrize("name", ["pid3", "feedback8", "bounded14", "welded-beam", "pressure-vessel", "spring"])
def test_a_gradient_method_ends_at_the_stated_optimum(name):
    problem = get_problem(name, 1)
    run = Run(problem, 10, 1)

    def metrics(u):
        return run.measure(dict(zip(problem.space, u, strict=True)))

    limits = [{"type": "ineq", "fun": lambda u, g=g: -metrics(u)[g]} for g in problem.constraints]
    ends = [
        minimize(
            lambda u: metrics(u)["value"], u, method="SLSQP", bounds=[(0, 1)] * run.d, constraints=limits, tol=1e-9
        )
        for u in run.unit_design[:4]
    ]
    assert min(end.fun for end in ends if end.success) == pytest.approx(problem.optimum, abs=1e-4)


def test_the_centre_solves_only_the_unshifted_form_whose_design_avoids_it():
    centre = np.full(10, 0.5)
    assert at(get_problem("ackley10"), centre) > 10
    assert at(get_problem("ackley10-unshifted"), centre) == pytest.approx(0, abs=1e-12)
    assert not (Run(get_problem("ackley10-unshifted"), 10, 0).unit_design == 0.5).any()


def test_the_design_is_a_latin_hypercube_from_the_centre():
    design = Run(get_problem("levy10"), 50, 3).unit_design
    assert (design[0] == 0.5).all()
    assert (np.sort(np.floor(10 * design), axis=0) == np.arange(10)[:, None]).all()


def test_only_two_of_thirty_parameters_matter():
    problem, centre = get_problem("branin2-in-30"), np.full(30, 0.5)
    assert sum(at(problem, centre + step) != at(problem, centre) for step in 0.1 * np.eye(30)) == 2


def test_a_third_of_the_box_fails_next_to_the_optimum():
    whole, problem = get_problem("bbob-f1-d3"), get_problem("failing-f1-d3")
    argmin, rng = minimize(lambda u: at(whole, u), [0.5] * 3).x, np.random.default_rng(0)
    assert np.isnan([at(problem, u) for u in rng.random((10_000, 3))]).mean() == pytest.approx(1 / 3, abs=0.03)
    assert at(problem, argmin) == pytest.approx(problem.optimum)
    assert np.isnan([at(problem, argmin + step) for step in rng.uniform(-0.03, 0.03, (200, 3))]).any()


def test_methods_see_the_noise_and_the_ledger_keeps_the_truth():
    problem = get_problem("branin2-noise-high")
    run = Run(problem, 400, 0)
    seen = [run.value([0.3, 0.3]) for _ in range(400)]
    assert np.std(seen) == pytest.approx(problem.noise, rel=0.15)
    assert {truth["value"] for truth in run.truth} == {at(problem, [0.3, 0.3])}


@pytest.mark.parametrize("name", ["zdt1", "zdt2", "truss", "dtlz2", "bowls"])
def test_a_dense_sample_approaches_the_best_hypervolume_from_below(name):
    problem = get_problem(name)
    points = np.random.default_rng(0).random((5000, len(problem.space)))
    found = hypervolume([list(at(problem, u).values()) for u in points], ref=problem.reference)
    assert 0.75 * problem.optimum < found < problem.optimum


def test_the_undeformed_airfoil_has_84_drag_counts():
    assert at(get_problem("airfoil"), np.zeros(8)) == pytest.approx(84, abs=1)


def test_coco_leaves_no_file_behind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert get_problem("mixint-f8-d5", 2).optimum == pytest.approx(0.9862)
    assert not list(tmp_path.iterdir())
