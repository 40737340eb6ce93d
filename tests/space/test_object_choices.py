"""Choices whose stored labels cannot tell them apart."""

import json
import sqlite3
from contextlib import closing
from functools import partial

import numpy as np
import pytest

from gasbfo import Choice, Study


class Scale:
    def __init__(self, factor):
        self.factor, self.calls = factor, 0

    def __call__(self):
        self.calls += 1
        return self.factor


class Wordy(Scale):
    def __repr__(self):
        return f"Wordy({'padding ' * 50}{self.factor})"


class Table:
    def __init__(self, first):
        self.rows = np.full(3, first)

    def __call__(self):
        return self.rows[0]


def closure(held):
    def read():
        return np.ravel(held)[0]

    return read


MAKERS = {
    "lambdas": lambda: [lambda: 1, lambda: 2],
    "defaults": lambda: [lambda k=k: k for k in (1, 2)],
    "closures": lambda: [closure(1), closure(2)],
    "closures over lists": lambda: [closure([1]), closure([2])],
    "partials": lambda: [partial(lambda: 1), partial(lambda: 2)],
    "instances": lambda: [Scale(1), Scale(2)],
    "methods": lambda: [Scale(1).__call__, Scale(2).__call__],
    "long reprs": lambda: [Wordy(1), Wordy(2)],
    "arrays inside": lambda: [Table(1), Table(2)],
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "study.db"


def run(choices, path):
    with Study({"f": Choice(choices), "x": (0, 1)}, storage=path, seed=0) as study:
        for _ in range(4):
            trial = study.ask()
            study.tell(trial, trial.point["f"]())


def assert_true_to_the_objects(study):
    assert [trial.point["f"]() for trial in study.trials] == [trial.value for trial in study.trials]
    assert {trial.value for trial in study.trials} == {1, 2}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_swapped_objects_are_refused_and_their_trials_follow_them_through_a_change(make, path):
    used = make()
    for choices in (used, used, make()):
        run(choices, path)
    swapped = {"f": Choice(make()[::-1]), "x": (0, 1)}
    with pytest.raises(ValueError, match=r"choice 1 of its parameter 'f' was another object.*change_space"):
        Study(swapped, storage=path)
    with Study.open(path) as study:
        study.change_space(swapped)
    with Study(swapped, storage=path) as study:
        assert_true_to_the_objects(study)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([lambda: 1, int], [lambda: 3, int]),
        ([closure(1), int], [closure(3), int]),
        ([Scale(1), Scale(2)], [Scale(1), Scale(3)]),
        ([Wordy(1), int], [Wordy(3), int]),
        ([("net", lambda: 1), None], [("net", lambda: 3), None]),
    ],
)
def test_another_object_under_the_same_label_is_refused(first, second, path):
    Study({"f": Choice(first)}, storage=path).close()
    with pytest.raises(ValueError, match="was another object"):
        Study({"f": Choice(second)}, storage=path)


def test_a_removed_lambdas_results_do_not_pass_to_the_one_that_takes_its_label(path):
    choices = MAKERS["lambdas"]()
    run(choices, path)
    with Study.open(path) as study:
        study.change_space({"f": Choice(choices[1:]), "x": (0, 1)})
        assert study.best.value == 2


def test_a_study_stored_without_marks_resumes_by_position_and_is_guarded_from_then_on(path):
    make = MAKERS["lambdas"]
    run(make(), path)
    with closing(sqlite3.connect(path)) as file, file:
        record = json.loads(file.execute("SELECT record FROM definition").fetchone()[0])
        del record["marks"]
        file.execute("UPDATE definition SET record = ?", (json.dumps(record),))
    with Study({"f": Choice(make(), note="a new note"), "x": (0, 1)}, storage=path) as study:
        assert_true_to_the_objects(study)
    with pytest.raises(ValueError, match="was another object"):
        run(make()[::-1], path)
