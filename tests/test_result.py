import pickle
from dataclasses import replace

from gasbfo import Choice, Float, Study

SPACE = {"a": Float(0, 1)}


def test_the_best_is_feasible_in_every_view_and_keeps_its_sign():
    study = Study(SPACE, objectives={"gain": "max"}, constraints=["cost <= 2", "a <= 0.8"])
    study.tell({"a": 0.1}, {"gain": 9, "cost": 3})
    study.tell({"a": 0.9}, {"gain": 8, "cost": 1})
    study.tell({"a": -1}, {"gain": 7, "cost": 1})
    result = study.result()
    assert (result.x, result.fun, result.pareto, result.success, study.best) == (None, None, [], False, None)
    assert "No trial is feasible: none meets 'cost <= 2'." in result.message
    study.tell({"a": 0.3}, {"gain": 1, "cost": 2})
    best = study.tell({"a": 0.2}, {"gain": 2, "cost": 2})
    result = pickle.loads(pickle.dumps(study.result("Done.")))
    assert (result.x, result.fun, result.pareto, result.best) == ({"a": 0.2}, 2, [best], best)
    assert (result.nfev, result.success, result.message, result.condenser) == (5, True, "Done.", "numeric")
    assert "2 (gain, maximised; trial 4)" in repr(result)
    assert not study.result("Interrupted", success=False).success


def test_constraints_that_were_never_met_together_are_named():
    study = Study(SPACE, constraints=["lift >= 1", "mass <= 2", "cost <= 9"])
    study.tell({"a": 2}, {"value": 0, "lift": 1, "mass": 1, "cost": 0})
    assert "none is inside the bounds" in study.result().message
    for size in (0, 3):
        study.tell({"a": size / 3}, {"value": 0, "lift": size, "mass": size, "cost": 0})
    assert "none meets 'lift >= 1', 'mass <= 2' together." in study.result().message


def test_several_objectives_have_a_front_and_no_best():
    study = Study(SPACE, objectives={"drag": "min", "lift": "max"})
    for drag, lift in [(3, 3), (2, 1), (1, 1), (4, 2)]:
        study.tell({"a": drag / 4}, {"drag": drag, "lift": lift})
    result = study.result()
    assert [trial.number for trial in result.pareto] == [2, 0]
    assert (result.x, result.fun, study.best, result.success) == (None, None, None, True)
    assert "drag=1, lift=1 at a=0.25" in repr(result)


def test_when_all_fail_the_first_error_is_given():
    study = Study(SPACE)
    assert "0 evaluations" in repr(study.result())
    study.fail(study.ask(), "no licence")
    study.fail(study.ask(), RuntimeError("later"))
    result = study.result()
    assert "no licence" in result.message and not result.success
    assert [trial.message for trial in result.failures] == ["no licence", "later"]


def test_an_estimate_is_shown_beside_the_best_observation():
    study = Study(SPACE)
    steady, _ = study.tell({"a": 0.5}, 2), study.tell({"a": 0.9}, 0.25)
    text = repr(replace(study.result(), recommended=steady, fun=1.5, interval=(1, 2)))
    assert "1.5 (value, minimised; estimate for trial 0, between 1 and 2)" in text
    assert "best observed: 0.25 (trial 1" in text


def test_text_stays_text(tmp_path):
    study = Study({"<b>": Choice(["<script>", "b"])}, storage=tmp_path / "a.db")
    study.tell({"<b>": "<script>"}, 1)
    study.fail(study.ask(), "\x1b[2J<img src=x> \udcff" + "x" * 100_000)
    result = study.result()
    assert not any(tag in result._repr_html_() for tag in ("<b>", "<script", "<img"))
    assert "\x1b" not in repr(result)
    assert len(result.failures[0].message) < 21_000


def test_the_frame_has_a_row_per_trial_and_keeps_clashing_names_apart():
    study = Study({"state": Choice(["solid", "gas"]), "value": Float(0, 1)})
    study.tell({"state": "gas", "value": 0.5}, 3, error=0.1)
    study.ask()
    frame = study.to_frame()
    assert list(frame.iloc[0][["state", "value", "metric_value", "metric_value_se"]]) == ["gas", 0.5, 3, 0.1]
    assert list(frame["trial_state"]) == ["complete", "pending"]


def test_a_run_without_a_model_shows_no_guards():
    study = Study([(0, 1)])
    for guard in ("weight clip", "winsorise", "numerical fault"):
        study.record("guard", {"guard": guard, "count": 1})
    result = study.result()
    assert result.guards == {"numerical fault": 1}
    assert "guards" not in str(result)
