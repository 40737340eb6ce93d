import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gasbfo import Choice, Float, Int, Study
from gasbfo.study.study import StudyFinished

SPACE = {"a": Float(0, 1), "n": Int(1, 9)}


@pytest.fixture(params=["memory", "file"])
def new(request, tmp_path):
    storage = tmp_path / "a.db" if request.param == "file" else None
    return lambda space=SPACE, **options: Study(space, seed=0, storage=storage, **options)


def test_the_budget_counts_pending_trials_and_can_be_raised(new):
    study = new(budget=2)
    first, _ = study.ask(), study.ask()
    study.tell(first, 1.0)
    with pytest.raises(StudyFinished, match=r"budget of 2.*1 pending"):
        study.ask()
    study.budget = 3
    assert (study.ask().number, study.spent, study.finished) == (2, 3, 1)


def test_a_small_space_is_exhausted(new):
    study = new({"a": Choice(["x", "y"]), "n": Int(1, 2)}, budget=5)
    points = {tuple(study.tell(study.ask(), 1).point.values()) for _ in range(4)}
    with pytest.raises(StudyFinished, match="exhausted"):
        study.ask()
    assert len(points) == 4


def test_params_of_an_array_space_are_a_fresh_array(new):
    study = new([(0, 1)] * 3)
    trial = study.ask()
    trial.params[:] = 7
    assert trial.params.shape == (3,) and list(trial.params) == list(trial.point.values())
    assert study.tell(trial.params, 2.0).number == trial.number


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, np.float32("nan")])
def test_a_value_that_is_not_finite_is_a_failure(new, value):
    study = new()
    trial = study.tell(study.ask(), value)
    assert (trial.state, trial.value, study.best) == ("failed", None, None)
    assert np.isnan(study.archive().y).all()


def test_a_further_metric_that_is_not_finite_spoils_nothing(new):
    study = new(objectives={"loss": "min"})
    study.tell(study.ask(), {"loss": 1, "extra": math.nan, "epochs": 3})
    assert study.best.metrics == {"loss": 1, "epochs": 3}


@pytest.mark.parametrize(
    ("value", "options", "cause"),
    [
        ("1.0", {}, "must return a number"),
        (None, {}, "return statement"),
        (1, {"error": -1}, "standard error"),
        (1, {"error": "crashed"}, "fail"),
        (1, {"error": {"other": 1}}, "other"),
        (1, {"params": {"b": 1}}, "'b'"),
        (1, {"params": {"n": 1.5}}, "'n'"),
    ],
)
def test_a_bad_result_leaves_the_trial_pending(new, value, options, cause):
    study = new()
    trial = study.ask()
    with pytest.raises((TypeError, ValueError), match=cause):
        study.tell(trial, value, **options)
    assert study.pending == [trial]


def test_a_result_is_never_overwritten_or_given_to_another_point(new):
    study = new()
    study.tell(study.ask(), 1)
    study.ask()
    stranger = Study(SPACE, seed=5)
    for trial, cause in [(0, "correct"), (9, "no trial 9"), ([stranger.ask(), stranger.ask()][1], "another study")]:
        with pytest.raises(ValueError, match=cause):
            study.tell(trial, 2)
    assert [trial.value for trial in study.trials] == [1, None]


def test_telling_another_point_than_was_asked_and_replicates(new):
    study = new()
    asked = study.ask()
    told = study.tell(asked.number, 3, params={"a": 0.25}, error=0.5)
    assert (told.point, told.asked) == (asked.point | {"a": 0.25}, asked.point)
    assert study.tell(told.params, 4).source == "user"
    archive = study.archive()
    assert archive.x[:, 0].tolist() == [0.25, 0.25] and len(archive.pending) == 0
    np.testing.assert_equal(archive.error[:, 0], [0.5, np.nan])


def test_the_archive_is_in_the_order_of_finishing_and_earlier_ones_stay_as_they_were(new):
    study = new(objectives={"gain": "max"}, constraints=["-1 <= cost <= 2"])
    trials = [study.ask() for _ in range(4)]
    study.tell(trials[2], {"gain": 5, "cost": 3})
    early = study.archive()
    study.fail(trials[0])
    study.tell(trials[1], {"gain": 1, "cost": 0})
    archive = study.archive()
    np.testing.assert_equal(archive.number, [2, 0, 1])
    np.testing.assert_equal(np.hstack([archive.y, archive.g]), [[-5, -4, 1], [np.nan] * 3, [-1, -1, -2]])
    np.testing.assert_equal(archive.pending, study.space.encode([trials[3].point]))
    assert early.y.tolist() == [[-5]] and len(early.pending) == 3


def test_a_point_begun_elsewhere_is_not_asked(new):
    study = new({"n": Int(1, 2)})
    begun = study.begin({"n": 2})
    assert study.ask().params == {"n": 1}
    assert study.tell({"n": 2}, 1).number == begun.number


def test_x0_comes_first_with_its_replicates(new):
    x0 = [{"a": 0.5, "n": 2}, {"a": 0.5, "n": 2}, {"a": 0.1, "n": 9}]
    study = new(x0=x0)
    trials = [study.ask() for _ in range(4)]
    assert [trial.point for trial in trials[:3]] == x0
    assert [trial.source for trial in trials] == ["x0"] * 3 + ["design"]


@pytest.mark.parametrize(
    ("d", "x0", "count"),
    [(2, [0.1, 0.2], 1), (2, np.full((3, 2), 0.5), 3), (1, 0.5, 1), (1, [0.1, 0.2], 2), (2, [], 0)],
)
def test_x0_is_one_point_or_several(d, x0, count):
    assert len(Study([(0, 1)] * d, x0=x0).definition.x0) == count


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"budget": 2.5}, "budget"),
        ({"budget": True}, "budget"),
        ({"seed": -1}, "seed"),
        ({"storage": "sqlite:///a.db"}, "storage"),
        ({"strategy": "best"}, "strategy"),
        ({"description": 3}, "description"),
        ({"x0": {"a": 2, "n": 1}}, "x0.*'a'"),
        ({"x0": {"a": 1, "n": 9}, "constraints": ["a * n <= 3"]}, r"x0.*a \* n"),
        ({"x0": [{"a": 1, "n": 1}] * 3, "budget": 2}, "x0 has 3"),
    ],
)
def test_bad_options_are_refused_by_name(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        Study(SPACE, **options)


def test_parameters_can_be_held_for_a_batch(new):
    study = new()
    for _ in range(11):
        trial = study.ask()
        study.tell(trial, trial.params["a"])
    batch = [study.ask(fixed={"a": 0.7}).params for _ in range(3)]
    assert {point["a"] for point in batch} == {0.7} and len({point["n"] for point in batch}) == 3
    assert study.ask().params["a"] != 0.7
    with pytest.raises(ValueError, match="'b'"):
        study.ask(fixed={"b": 1})


def test_a_dead_runs_trial_is_issued_again_and_one_asked_by_hand_is_not(new):
    study = new(budget=2)
    by_hand = study.ask()
    with study.owner() as owner:
        lost = study.ask(owner=owner)
        assert study.orphans() == []
    with study.owner() as second, study.owner() as third:
        assert [trial.number for trial in study.orphans()] == [lost.number]
        assert study.adopt(lost, second).owner == second
        assert study.adopt(lost, third) is None and study.adopt(by_hand, third) is None
        study.release(lost)
        again = study.ask(owner=third)
        assert (again.number, again.point, study.spent) == (lost.number, lost.point, 2)
        with pytest.raises(StudyFinished):
            study.ask(owner=second)


def test_a_run_keeps_its_result_when_someone_drops_its_trial_meanwhile(new):
    study = new()
    with study.owner() as owner:
        trial = study.ask(owner=owner)
        study.drop(trial.number)
        assert study.tell(trial, 1.5) == study.best
    assert study.best.point == trial.point


def test_threads_share_a_study(new):
    study = new(budget=24)

    def evaluate(_):
        trial = study.ask()
        return study.tell(trial, trial.params["a"]).number

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(evaluate, range(24))) == list(range(24))
    assert len({tuple(x) for x in study.archive().x}) == 24
