import pytest

from gasbfo import Choice, Float, Study

SPACE = {"a": Float(0, 1), "c": Choice(["x", "y"])}


@pytest.fixture(params=["memory", "file"])
def study(request, tmp_path):
    study = Study(SPACE, budget=30, seed=0, storage=tmp_path / "a.db" if request.param == "file" else None)
    for _ in range(13):
        trial = study.ask()
        study.tell(trial, {"value": -trial.params["a"], "cost": trial.params["a"]})
    yield study
    if study.path:
        assert Study.open(study.path).trials == study.trials


def test_a_correction_keeps_the_old_result_in_the_log(study):
    old = study.trials[4]
    assert study.correct(4, -50) == study.best
    assert study.best.metrics == {"value": -50, "cost": old.metrics["cost"]}
    assert study.archive().y[4, 0] == -50
    assert [(event.trial, event.data["metrics"]) for event in study.events("corrected")] == [(4, old.metrics)]
    assert study.correct(4, params={"a": 0.125}).value == -50 and study.archive().x[4, 0] == 0.125
    assert study.correct(4, float("nan")).state == "failed" and study.best.number != 4
    assert study.correct(4, -60) == study.best
    with pytest.raises(ValueError, match="no result"):
        study.correct(study.ask(), params={"a": 0})


def test_a_dropped_trial_leaves_the_search_and_the_budget_and_can_return(study):
    best, pending = study.best, study.ask()
    study.drop(best)
    study.drop(pending)
    archive = study.archive()
    assert best.number not in archive.number and len(archive.pending) == 0
    assert (study.spent, len(study.trials), study.ask().number) == (12, 14, 14)
    assert study.best.number != best.number
    assert study.correct(best.number) == study.best


def test_wider_bounds_are_searched_with_the_history(study):
    before = study.trials
    study.change_space(SPACE | {"a": Float(0, 4)})
    assert study.trials == before
    assert study.archive().x[:, 0].max() <= 0.25
    assert max(study.tell(trial := study.ask(), -trial.params["a"]).params["a"] for _ in range(6)) > 1


def test_under_narrower_bounds_old_trials_inform_but_are_not_recommended(study):
    best = study.best
    study.change_space(SPACE | {"a": Float(0, 0.5)})
    assert study.best.params["a"] <= 0.5 and study.ask().params["a"] <= 0.5
    assert len(study.archive().x) == 13
    study.change_space(SPACE)
    assert study.best == best


def test_choices_can_be_added_and_removed(study):
    study.change_space(SPACE | {"c": Choice(["z", "x"])})
    kept = [trial for trial in study.trials if trial.point["c"] == "x"]
    assert len(study.archive().x) == len(kept) < len(study.trials) == 13
    assert study.best in kept
    assert study.ask(fixed={"c": "z"}).params["c"] == "z"


def test_a_new_parameter_needs_its_past_value(study):
    wider = SPACE | {"t": Float(10, 50)}
    with pytest.raises(ValueError, match=r"'t'.*past"):
        study.change_space(wider)
    assert study.space.names == ("a", "c")
    pending = study.ask()
    study.change_space(wider, past={"t": 20})
    assert {trial.params["t"] for trial in study.trials} == {20}
    assert study.tell(pending, 0).state == "complete"
    assert len(study.ask().params) == 3
    with pytest.raises(ValueError, match="'t' cannot be removed"):
        study.change_space(SPACE)


def test_constraints_and_objectives_can_change(study):
    study.change_space(constraints=["cost <= 0.5"])
    assert study.best.metrics["cost"] <= 0.5
    study.change_space(objectives={"cost": "min"})
    assert study.best.value == min(trial.params["a"] for trial in study.trials)
    assert study.goals.constraints == ("cost <= 0.5",)
    with pytest.raises(ValueError, match="'cots'"):
        study.change_space(objectives={"cots": "min"})


def test_another_process_follows_a_change(tmp_path):
    study = Study(SPACE, storage=tmp_path / "a.db")
    for _ in range(11):
        study.tell(trial := study.ask(), trial.params["a"])
    Study.open(study.path).change_space(SPACE | {"t": Float(0, 1)}, past={"t": 0})
    assert "t" in study.ask().params


def test_values_that_a_new_condition_makes_inactive_stay_in_the_log():
    study = Study({"kind": Choice(["a", "b"]), "x": Float(0, 1)})
    study.tell({"kind": "b", "x": 0.25}, 1)
    study.change_space({"kind": Choice(["a", "b"]), "x": Float(0, 1, when={"kind": "a"})})
    assert study.best.point == {"kind": "b"}
    assert [(event.trial, event.data) for event in study.events("deactivated")] == [(0, {"x": 0.25})]
