import itertools
import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from gasbfo import Choice, Float, Guess, Int, Study, StudyFinished, minimize

SPACE = {"a": Float(0, 1), "rate": Float(1e-3, 1, log=True), "n": Int(1, 9), "kind": Choice(["x", "y"])}


def catalogue(rows):
    rng = np.random.default_rng(0)
    columns = [rng.random(rows).round(3), (10 ** rng.uniform(-3, 0, rows)).round(4), rng.integers(1, 10, rows)]
    return pd.DataFrame(dict(zip(SPACE, [*columns, rng.choice(["x", "y"], rows)], strict=True)))


def loss(p):
    return (p["a"] - 0.3) ** 2 + (np.log10(p["rate"]) + 2) ** 2 / 9 + (p["n"] - 6) ** 2 / 64 + 0.1 * (p["kind"] == "x")


def rows_of(frame):
    return set(frame.itertuples(index=False, name=None))


def asked(study):
    return [tuple(trial.point.values()) for trial in study.trials]


@pytest.mark.parametrize("strategy", ["default", "paper"])
def test_each_row_is_proposed_once_with_its_own_digits_and_then_the_study_ends(strategy):
    frame = catalogue(30)
    result = minimize(loss, SPACE, seed=0, candidates=pd.concat([frame, frame[:5]]), strategy=strategy)
    assert sorted(asked(result.study)) == sorted(rows_of(frame))
    assert {type(trial.point["n"]) for trial in result.trials} == {int}
    assert (result.success, result.message) == (True, "The candidates have run out: every feasible row was tried.")


@pytest.mark.parametrize("rows", [1000, 30_000])
def test_the_best_rows_are_found_early(rows):
    frame = catalogue(rows)
    result = minimize(loss, SPACE, budget=25, seed=0, candidates=frame)
    assert result.fun <= loss(frame).quantile(0.002)
    assert set(asked(result.study)) <= rows_of(frame)


def test_pending_told_and_replaced_rows_are_skipped_but_a_dropped_one_returns():
    frame = catalogue(6)
    study = Study(SPACE, seed=0, candidates=frame)
    first, *others = frame.to_dict("records")
    study.tell(first | {"a": first["a"] + 1e-8}, 1.0)
    trials = study.ask_batch(9)
    assert {tuple(trial.point.values()) for trial in trials} == rows_of(frame[1:]) and len(trials) == len(others)
    study.tell(trials[0], 2.0, params={"a": 0.5})
    with pytest.raises(StudyFinished, match="run out"):
        study.ask()
    study.drop(trials[1])
    assert study.ask().point == trials[1].point


def test_memory_follows_the_rows_and_not_their_combinations():
    values = np.random.default_rng(0).integers(0, 10, (500, 20)) / 10
    tracemalloc.start()
    result = minimize(lambda x: float(x @ x), [(0, 1)] * 20, budget=7, seed=0, candidates=np.vstack([values, values]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert len(set(asked(result.study)) & set(map(tuple, values))) == 7


def test_constraints_conditions_held_values_and_guesses_choose_among_the_rows():
    space = SPACE | {"n": Int(1, 9, when={"kind": "y"})}
    frame = catalogue(40)
    study = Study(space, seed=0, candidates=frame, constraints=["a + rate <= 0.6"], guesses=Guess({"a": 0.123}))
    held = study.ask_batch(99, fixed={"kind": "x"})
    allowed = frame[frame.a + frame.rate <= 0.6]
    assert {tuple(trial.point.values()) for trial in held} == rows_of(allowed[allowed.kind == "x"].drop(columns="n"))
    assert {tuple(trial.point.values()) for trial in study.ask_batch(99)} == rows_of(allowed[allowed.kind == "y"])


def test_mixtures_that_add_up_only_on_paper_are_kept():
    tenths = [each for each in itertools.product(range(11), repeat=3) if sum(each) == 10]
    study = Study([(0, 1)] * 3, constraints=["x0 + x1 + x2 == 1"], candidates=np.array(tenths) / 10)
    assert len(study.ask_batch(99)) == len(tenths)


def test_a_table_that_the_constraints_empty_is_refused():
    with pytest.raises(ValueError, match="None of the 3 candidates meets"):
        Study(SPACE, candidates=catalogue(3), constraints=["a >= 0.9999"])


def test_known_noise_is_a_reason_to_repeat_a_row():
    frame, rng = catalogue(200), np.random.default_rng(0)
    noisy = lambda p: {"value": loss(p) + 0.1 * rng.normal(), "standard_error": 0.1}  # noqa: E731
    study = minimize(noisy, SPACE, budget=45, seed=0, candidates=frame).study
    assert set(asked(study)) <= rows_of(frame)
    assert 20 < len(set(asked(study))) < 45


def test_a_resumed_run_is_exact_and_needs_no_outside_file(tmp_path):
    file, path = tmp_path / "catalogue.csv", tmp_path / "s.db"
    catalogue(9000).to_csv(file, index=False)
    unbroken = minimize(loss, SPACE, budget=12, seed=0, candidates=file).study
    for last in (3, 6, 9, 12):
        stop = lambda study, _, last=last: study.finished == last  # noqa: E731
        resumed = minimize(loss, SPACE, budget=12, seed=0, storage=path, candidates=file, callback=stop).study
        if last == 6:
            file.unlink()
    assert asked(resumed) == asked(unbroken)


def test_the_rows_follow_a_changed_space_and_a_changed_table(tmp_path):
    frame = catalogue(20)
    study = Study(SPACE, storage=tmp_path / "s.db", candidates=frame[:10])
    with pytest.raises(ValueError, match="no column for 'new'"):
        study.change_space(SPACE | {"new": Float(0, 1)})
    study.change_space(candidates=frame)
    study.change_space(SPACE | {"a": Float(0, 0.5), "kind": Choice(["y", "z"])})
    Study.open(study.path).ask_batch(99)
    assert set(asked(study)) == rows_of(frame[(frame.a <= 0.5) & (frame.kind == "y")])
    study.change_space(candidates=False)
    assert tuple(study.ask().point.values()) not in rows_of(frame)
    with closing(sqlite3.connect(study.path)) as db:
        assert db.execute("SELECT count(*) FROM attachments").fetchone() == (0,)
