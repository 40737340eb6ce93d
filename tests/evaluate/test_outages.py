"""An outage is told from a failing region, and both come out right."""

import math
import random
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pytest

import gasbfo
from gasbfo.cli import main
from gasbfo.report import Report

BOX = [(-1, 1)] * 2

pytestmark = pytest.mark.usefixtures("own_folder")


class Licensed:
    """Works for its first `licences` calls."""

    def __init__(self, licences, failure=None):
        self.licences, self.failure, self.calls = licences, failure, []

    def __call__(self, x):
        self.calls.append(list(x))
        if len(self.calls) <= self.licences:
            return x @ x
        if self.failure is None:
            raise OSError(f"licence server down at call {len(self.calls)}")
        return self.failure


@pytest.mark.parametrize("failure", [None, math.nan, {"value": None}])
@pytest.mark.parametrize("licences", [1, 12, 46])
def test_an_outage_stops_the_run_and_is_not_charged(licences, failure):
    objective = Licensed(licences, failure)
    result = gasbfo.minimize(objective, BOX, budget=50, seed=0, storage="s.db")
    assert (result.success, result.nfev, result.study.spent) == (False, licences, licences)
    assert len(objective.calls) <= licences + 8
    assert "outage" in result.message
    assert all(trial.message for trial in result.trials if trial.state == "dropped")

    objective.licences = math.inf
    result = gasbfo.minimize(objective, BOX, budget=50, storage="s.db")
    assert (result.success, result.nfev, result.failures) == (True, 50, [])


def test_an_outage_that_lasts_costs_nothing_on_resuming_either():
    objective = Licensed(5)
    for _ in range(2):
        result = gasbfo.minimize(objective, BOX, budget=30, storage="s.db")
        assert (result.success, result.nfev) == (False, 5)
        assert "licence server down" in result.message


def test_the_report_tells_of_an_outage():
    result = gasbfo.minimize(Licensed(5), BOX, budget=30)
    assert "outage" in Report(result.study).answers["What failed, and why?"]


def test_an_outage_under_several_workers():
    objective = Licensed(6)
    with ThreadPoolExecutor(4) as executor:
        result = gasbfo.minimize(objective, BOX, budget=80, executor=executor)
    assert (result.success, result.nfev, result.study.spent) == (False, 6, 6)
    assert len(objective.calls) < 30


def test_patience_does_not_pass_an_outage_off_as_convergence():
    result = gasbfo.minimize(Licensed(12), BOX, budget=50, seed=0, patience=14)
    assert (result.success, result.nfev) == (False, 12)


def test_starting_points_that_an_outage_took_are_run_after_it():
    starts, objective = [[i / 10, 0] for i in range(8)], Licensed(2)
    gasbfo.minimize(objective, BOX, budget=12, x0=starts, storage="s.db")
    objective.licences = math.inf
    result = gasbfo.minimize(objective, BOX, budget=12, x0=starts, storage="s.db")
    assert [list(trial.params) for trial in result.trials if trial.state == "complete"][:8] == starts


def test_results_told_by_hand_do_not_hide_a_broken_set_up():
    gasbfo.Study(BOX, storage="s.db").tell([0.5, 0.5], 0.5)
    assert gasbfo.minimize(Licensed(0), BOX, budget=50, storage="s.db").nfev == 1


@pytest.mark.parametrize("budget", [4, 30])
def test_failures_of_a_set_up_that_is_then_mended_are_not_charged(budget):
    objective = Licensed(0)
    assert gasbfo.minimize(objective, BOX, budget=budget, storage="s.db").nfev == min(budget, 10)
    objective.licences = math.inf
    result = gasbfo.minimize(objective, BOX, budget=budget, storage="s.db")
    assert (result.success, result.nfev, result.failures) == (True, budget, [])


def test_failures_that_repeat_on_resuming_stay_charged():
    def objective(x):
        return math.nan if gasbfo.current_trial().number <= 10 else x @ x

    gasbfo.minimize(objective, BOX, budget=14, storage="s.db")
    result = gasbfo.minimize(objective, BOX, budget=14, storage="s.db")
    assert (result.success, result.nfev, len(result.failures)) == (True, 14, 10)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("half_width", [0.02, 0.3])
def test_a_search_in_which_most_of_the_box_fails_runs_to_its_end(seed, half_width):
    calls = []

    def objective(x):
        calls.append(x)
        if abs(x).max() > half_width:
            raise OSError("the same words everywhere")
        return x[0]

    result = gasbfo.minimize(objective, BOX, budget=40, seed=seed, x0=[0, 0])
    assert (result.success, result.nfev, len(calls)) == (True, 40, 40)
    assert sum(trial.source == "control" for trial in result.trials) <= 4


@pytest.mark.parametrize("seed", range(6))
def test_an_objective_that_fails_at_random_runs_to_its_end(seed):
    rng = random.Random(seed)
    result = gasbfo.minimize(lambda x: x @ x if rng.random() < 0.6 else math.nan, BOX, budget=30, seed=seed)
    assert (result.success, result.nfev) == (True, 30)


def test_a_batch_system_that_refuses_jobs(capsys):
    Path("job.sh").write_text('test "$GASBFO_TRIAL" -lt 3 || { echo "sbatch: error: QOS" >&2; exit 1; }; echo 1')
    Path("study.toml").write_text('budget = 50\nparameters.x = { low = 0, high = 1 }\nrun.command = "sh job.sh"\n')
    assert main(["run"]) == 1
    assert "QOS" in capsys.readouterr().out
    assert gasbfo.Study.open("study.db").spent == 3


def test_a_submission_that_fails_leaves_the_running_jobs_to_finish():
    class Queue:
        """Its jobs end only after the third submission was refused."""

        def __init__(self):
            self.jobs = []

        def submit(self, function, *args):
            if len(self.jobs) == 2:
                threading.Timer(0.3, lambda: [future.set_result(value) for future, value in self.jobs]).start()
                raise RuntimeError("sbatch: error: Socket timed out")
            self.jobs.append((Future(), function(*args)))
            return self.jobs[-1][0]

    result = gasbfo.minimize(lambda x: 1.5, BOX, budget=9, executor=Queue(), workers=3)
    assert [trial.state for trial in result.trials] == ["complete", "complete", "pending"]
    assert not result.success
    assert "Socket timed out" in result.message
