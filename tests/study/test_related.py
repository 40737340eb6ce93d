import shutil

import numpy as np
import optuna
import pandas as pd
import pytest

from gasbfo import Choice, Float, Study, minimize

SPACE = {name: Float(0, 1) for name in "abc"}
OPTIMUM = {"a": 0.15, "b": 0.85, "c": 0.2}


def bowl(point):
    return sum((point[name] - OPTIMUM[name]) ** 2 for name in "abc")


def table(function=bowl, rows=60, seed=0):
    frame = pd.DataFrame(np.random.default_rng(seed).random((rows, 3)), columns=list("abc"))
    return frame.assign(value=[function(row) for row in frame.to_dict("records")])


def run(study, count, function=bowl):
    for _ in range(count):
        trial = study.ask()
        study.tell(trial, function(trial.params))
    return [trial.point for trial in study.trials]


def test_one_ask_and_a_batch_start_near_what_was_good():
    earlier = table()
    study = Study(SPACE, seed=0, related=earlier)
    trials = study.ask_batch(8)
    assert trials[0].point == pytest.approx(earlier.loc[earlier.value.idxmin(), list("abc")].to_dict())
    assert max(bowl(trial.point) for trial in trials) < earlier.value.quantile(0.25)
    assert {trial.source for trial in trials} == {"related"}
    assert len({tuple(trial.point.values()) for trial in trials}) == 8


def test_related_results_are_neither_charged_nor_the_best():
    result = minimize(lambda p: 100 + bowl(p), SPACE, budget=6, seed=0, related=[table()])
    assert (result.nfev, len(result.trials), result.fun > 100) == (6, 6, True)


def test_the_scale_and_the_sign_of_related_results_do_not_matter():
    earlier, rescaled = Study(SPACE), Study(SPACE, objectives={"score": "max"})
    for row in table().to_dict("records"):
        value = row.pop("value")
        earlier.tell(row, value)
        rescaled.tell(row, {"score": -1024 * value})
    assert run(Study(SPACE, seed=0, related=earlier), 8) == run(Study(SPACE, seed=0, related=rescaled), 8)


def test_trust_follows_the_results():
    related = {"alike": table(), "reversed": table(lambda p: -bowl(p), seed=1)}
    study = Study(SPACE, seed=0, related=related)
    assert [each.verdict for each in study.result().related] == ["undecided"] * 2
    run(study, 15)
    alike, reversed_ = study.result().related
    assert (alike.verdict, alike.trust > 0.9) == ("borne out", True)
    assert (reversed_.verdict, reversed_.trust < 0.1) == ("refuted", True)
    assert "alike: 60 results, borne out" in str(study.result())


def test_a_reversed_study_is_left_after_one_trial():
    study = Study(SPACE, seed=0, related=table(lambda p: -bowl(p)))
    run(study, 25)
    assert [trial.source for trial in study.trials].count("related") == 1
    assert study.best.value < 1e-3


@pytest.mark.parametrize("earlier", [table(lambda p: 1.0), table(rows=1)], ids=["constant", "one row"])
def test_a_study_that_says_nothing_changes_nothing(earlier):
    study = Study(SPACE, seed=0, related=earlier)
    assert run(study, 7) == run(Study(SPACE, seed=0), 7)
    assert [(each.trust, each.verdict) for each in study.result().related] == [(None, "unused")]


def test_a_study_of_another_shape_is_used_and_the_differences_are_said(caplog):
    theirs = {"a": Float(-1, 2), "b": Float(0, 1), "kind": Choice(["x", "gone"]), "further": Float(0, 1)}
    earlier = minimize(lambda p: bowl(p | {"c": 0.2}) - 0.01 * (p["kind"] == "gone"), theirs, budget=25, seed=0).study
    study = Study(SPACE | {"kind": Choice(["x", "y"])}, seed=0, related=earlier)
    first = study.ask().point
    assert (first["a"], first["b"]) == pytest.approx((0.15, 0.85), abs=0.1)
    for word in ("lacks 'c'", "'further'", "'gone'", "beyond this study's bounds"):
        assert word in str(study.result()) and word in caplog.text


def test_a_study_that_shares_no_name_is_refused_before_a_file_is_made(tmp_path):
    with pytest.raises(ValueError, match="shares no parameter"):
        Study(SPACE, storage=tmp_path / "new" / "s.db", related=pd.DataFrame({"z": [1, 2], "value": [1, 2]}))
    assert not list(tmp_path.iterdir())


def test_an_optuna_study_gives_its_best_setting_first():
    earlier = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    earlier.optimize(lambda trial: -bowl({name: trial.suggest_float(name, 0, 1) for name in "abc"}), n_trials=20)
    assert Study(SPACE, related=earlier).ask().point == pytest.approx(earlier.best_params)


def test_a_resumed_run_is_exact_and_needs_no_outside_file(tmp_path):
    (files := tmp_path / "files").mkdir()
    table().to_csv(files / "old.csv", index=False)
    minimize(bowl, SPACE, budget=8, seed=1, storage=files / "old.db")
    options = {"seed": 0, "related": [files / "old.csv", files / "old.db"]}
    unbroken = run(Study(SPACE, **options), 12)
    path = tmp_path / "s.db"
    run(Study(SPACE, storage=path, **options), 3)
    run(Study(SPACE, storage=path, **options), 3)
    shutil.rmtree(files)
    run(Study(SPACE, storage=path, **options), 2)
    run(Study(SPACE, storage=path), 2)
    assert run(Study.open(path), 2) == unbroken
    with pytest.raises(FileNotFoundError, match=r"other\.csv"):
        Study(SPACE, storage=path, related=files / "other.csv")


def test_related_studies_can_be_added_and_removed_and_follow_the_space(tmp_path):
    study = Study(SPACE, seed=0, storage=tmp_path / "s.db")
    run(study, 3)
    study.change_space(related=table())
    study.change_space(SPACE | {"c": Float(0, 2), "d": Float(0, 1)}, past={"d": 0.5})
    assert bowl(Study.open(study.path).ask().point) < 0.05
    study.change_space(related=False)
    assert Study.open(study.path).result().related == []


def test_a_formula_is_worked_out_for_a_related_table():
    earlier = table().rename(columns={"value": "made"})
    study = Study(SPACE, formulas={"rate": "made / (a + 0.01)"}, objectives={"rate": "max"}, related=earlier)
    best = earlier.loc[(earlier.made / (earlier.a + 0.01)).idxmax()]
    assert study.ask().point == pytest.approx(best[list("abc")].to_dict())


def test_a_related_study_sharpens_predictions():
    own, held_out = table(rows=6, seed=1), table(seed=2)
    errors = []
    for related in (None, table(lambda p: 5 + 3 * bowl(p))):
        study = Study(SPACE, related=related)
        for row in own.to_dict("records"):
            value = row.pop("value")
            study.tell(row, value)
        errors.append(np.abs(study.predict(held_out).mean - held_out.value).mean())
    assert errors[1] < 0.7 * errors[0]


def test_starts_that_fail_are_left_for_the_design():
    study = Study(SPACE, seed=0, related=table())
    assert [study.fail(study.ask()).source for _ in range(5)] == ["related"] + ["design"] * 4


def test_a_refuted_study_is_left_out_of_the_models():
    said = []
    for related in (None, table(lambda p: -bowl(p))):
        study = Study(SPACE, related=related)
        for row in table(rows=12, seed=1).to_dict("records"):
            value = row.pop("value")
            study.tell(row, value)
        said.append(study.predict(OPTIMUM).mean)
    assert said[0] == said[1]
