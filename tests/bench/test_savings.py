import pytest

from gasbfo.bench.analysis.report import Report
from gasbfo.bench.cell import Cell, Key, Results
from gasbfo.bench.experiments import EXPERIMENTS, Experiment
from gasbfo.bench.problems.catalogue import get_problem
from gasbfo.bench.run import Run
from gasbfo.bench.runner import keys, plan, run_cell

REAL = EXPERIMENTS["real"]
RANDOM = [11, 30, 11, 11, 9, 99, 11, 7]  # with a best value of 1, a regret is (value - 1) / 10
TPE = [11, 9, 8, 7, 6, 5, 4, 3]


@pytest.fixture
def results(tmp_path):
    return Results(tmp_path)


def store(results, method, values, problem="p", seeds=(0, 1)):
    rows = [None if value is None else [float(value)] for value in values]
    for seed in seeds:
        results.save(Cell(problem, method, len(rows), seed, values=rows, feasible=[bool(row) for row in rows]))


def store_peers(results, problem="p", unit=1):
    for method, values in {"tpe": TPE, "random": RANDOM, "bfo": [1]}.items():
        store(results, method, [unit * value for value in values], problem)


def tables(results):
    methods = ["default", "tpe", "random"]
    experiment = Experiment("a test", ["p", "q"], methods, [2, 4, 8], 2, ["savings"], {"default": 4})
    return Report(experiment, results).tables


def test_a_saving_is_the_best_peers_count_over_our_budget(results):
    store_peers(results)
    store(results, "default", [20, 7])
    store(results, "default", [20, 9, 3, 5])
    frame = tables(results)[0].frame
    assert frame.loc[2, ["our regret", "tpe regret", "random regret"]].tolist() == pytest.approx([0.6, 0.8, 1])
    assert frame.loc[2, ["tpe needs", "random needs", "95% interval"]].tolist() == ["4", "8", "2 to 2"]
    assert frame.loc[4, ["tpe needs", "random needs"]].tolist() == ["8", "over 8"]
    assert frame.saving.tolist() == ["2", "2", "2"]


def test_a_record_that_ends_first_gives_a_lower_bound(results):
    store_peers(results)
    store(results, "default", [2, 2])
    store(results, "default", [7] * 4)
    frame = tables(results)[0].frame
    assert frame.saving.to_dict() == {2: "over 4", 4: "1", "geometric mean": "over 2"}


def test_the_interval_resamples_seeds(results):
    store_peers(results)
    store(results, "default", [None, 9], seeds=[0])
    store(results, "default", [2, 2], seeds=[1])
    assert tables(results)[0].frame.loc[2, ["saving", "95% interval"]].tolist() == ["3", "1 to over 4"]


def test_tasks_weigh_the_same_whatever_their_unit(results):
    store_peers(results)
    store_peers(results, "q", unit=1000)
    store(results, "default", [9, 9])
    store(results, "default", [5000, 5000], "q")
    overall, by_task, *_ = tables(results)
    assert overall.frame.saving[2] == "2"
    assert by_task.frame["saving at 2"].to_dict() == {"p": "1", "q": "3"}


@pytest.mark.parametrize("methods", [("tpe", "random"), ("default", "tpe"), ("default",)])
def test_without_our_runs_or_random_searchs_there_is_no_saving(results, methods):
    for method in methods:
        store(results, method, TPE[:4])
    assert "A saving needs runs" in tables(results)[0].note


def test_peers_run_once_and_we_run_for_each_budget(results):
    todo = plan([key for key in keys(REAL) if key.problem == "real-svr-diabetes" and key.seed == 0], results)
    ours = [("default", budget) for budget in (15, 25, 50)]
    assert [(key.method, key.budget) for key in todo] == [*ours, ("optuna-gp", 100), ("tpe", 100), ("random", 100)]


def test_each_task_has_its_own_draws():
    assert len({Run(get_problem(name, seed), 1, seed).seed for name in REAL.problems for seed in (0, 1)}) == 24


@pytest.mark.parametrize("method", ["tpe", "random"])
def test_a_seed_changes_the_first_point_and_not_the_task(method):
    first, second = (run_cell(Key("real-svr-diabetes", method, 1, seed)) for seed in (0, 1))
    assert first.values != second.values
    run = Run(get_problem("real-svr-diabetes", 0), 1, 0)
    assert run.measure(run.design[0]) == {"value": get_problem("real-svr-diabetes", 1).function(run.design[0])}
