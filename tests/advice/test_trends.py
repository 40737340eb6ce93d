"""Trends and regions to avoid: their checks, their curves, and how a study keeps them."""

import numpy as np
import pandas as pd
import pytest

from gasbfo import Avoid, Choice, Fidelity, Float, Guess, Int, Study, Trend
from gasbfo.advice.curves import GRID, effect, outlooks
from gasbfo.advice.suggestions import checked
from gasbfo.space.space import Space

SPACE = {
    "t": Float(20, 150),
    "rate": Float(1e-4, 1, log=True),
    "n": Int(0, 100, step=10),
    "size": Choice([64, 16, 32, 256]),
    "solvent": Choice(["DMF", "THF", "water"]),
    "pH": Float(1, 14, when={"solvent": ["water"]}),
    "mesh": Fidelity(0.1, 1.0),
}
HEAT, HOT = Trend("t", {40: -1, 90: 1}), Avoid({"t": (100, 150)})


def expected(space, said, points):
    x = space.encode(points)
    return effect(space, checked(space, said)).scores(x, space.active(x)).tolist()


def standing(study):
    return [each for account in study.result(estimate=False).advice for each in account.trends]


@pytest.mark.parametrize(
    ("parameter", "scores", "values", "wanted"),
    [
        (Float(20, 150), {90: 1, 40: -1, 140: 0}, [20, 40, 65, 90, 115, 150], [-1, -1, 0, 1, 0.5, 0]),
        (Float(1e-4, 1, log=True), {1e-4: -1, 1: 1}, [1e-3, 1e-2, 0.1], [-0.5, 0, 0.5]),
        (Int(1, 5), {1: -1, 5: 1}, [1, 2, 3, 5], [-1, -0.5, 0, 1]),
        (Int(1, 10_000, log=True), {1: -1, 10_000: 1}, [1, 10, 100, 1000], [-1, -0.5, 0, 0.5]),
        (Float(0, 1, step=0.25), {0: 0, 0.8: 0.8}, [0.25, 0.75, 1], [0.25, 0.75, 0.8]),
        (Choice([1000, 1, 10, 5000]), {1: -1, 1000: 1}, [1, 10, 1000, 5000], [-1, 0, 1, 0]),
        (Choice([10, 20, 30]), {0: -1, 40: 1}, [10, 20, 30], [-0.5, 0, 0.5]),
        (Choice([10, 20, 30]), {20: 1}, [10, 20, 30], [0, 1, 0]),
        (Choice(list(np.arange(3))), {1: 1}, [0, 1, 2], [0, 1, 0]),
        (Choice(["a", "b", "c"]), {"c": 1, "a": -0.5}, ["a", "b", "c"], [-0.5, 0, 1]),
        (Choice([True, 1, [1]]), [(True, 1), (1, -1), ([1], 0.5)], [True, 1, [1]], [1, -1, 0.5]),
        (Float(0, 10), {-10: -1, 10: 1}, [0, 5], [0, 0.5]),
        (Float(0, 1), {0.5: 0, 0.5001: 1, 0.5002: 0}, [0.499, 0.5001, 0.501], [0, 1, 0]),
        (Int(0, 10**6), {4999: 0, 5000: 1, 5001: 0}, [4000, 5000, 5001], [0, 1, 0]),
        (Float(0, 1), {np.float32(0): np.float32(-1), np.int64(1): np.int8(1)}, [0.75], [0.5]),
        (Float(0, 1), np.array([[0, -1], [1, 1]]), [0.75], [0.5]),
        (Float(0, 10), pd.Series([-1, 1], index=[0, 10]), [2.5], [-0.5]),
        (Choice(["a", "b"]), pd.Series({"b": 0.5}), ["a", "b"], [0, 0.5]),
    ],
)
def test_scores_are_interpolated_on_the_parameters_own_scale(parameter, scores, values, wanted):
    found = expected(Space({"p": parameter}), Trend("p", scores), [{"p": value} for value in values])
    assert found == pytest.approx(wanted, abs=1e-3)


@pytest.mark.parametrize(
    ("parameter", "part", "inside", "outside"),
    [
        (Float(0, 1), (0.5001, 0.5002), [0.5001, 0.50015, 0.5002], [0.50009, 0.50021]),
        (Float(1e-4, 1, log=True), (0, 1e-3), [1e-4, 1e-3], [1.001e-3]),
        (Float(0, 1), np.array([0.9, 5]), [0.9, 1], [0.899]),
        (Int(0, 10**6), 5000, [5000], [4999, 5001]),
        (Int(1, 10**6, log=True), (-5, 2.5), [1, 2], [3]),
        (Float(0, 1, step=0.1), (0.3, 0.6), [0.3, 0.6], [0.2, 0.7]),
        (Choice([120, 90, 105, 60]), (90, 120), [90, 105, 120], [60]),
        (Choice([120, 90, 105, 60]), [90, 120], [90, 120], [60, 105]),
        (Choice([(1, 2), (3, 4), 1, 2]), (1, 2), [(1, 2)], [1, 2]),
        (Choice([f"m{i}" for i in range(5000)]), np.array(["m7", "m9"]), ["m7", "m9"], ["m6", "m8", "m10"]),
    ],
)
def test_a_region_is_exact_however_narrow(parameter, part, inside, outside):
    found = expected(Space({"p": parameter}), Avoid({"p": part}), [{"p": value} for value in inside + outside])
    assert found == [-1] * len(inside) + [0] * len(outside)


def test_a_long_list_of_labels_makes_no_long_curve():
    space = Space({"p": Choice([f"m{i}" for i in range(5000)])})
    said = effect(space, checked(space, Trend("p", {"m17": 1})))
    assert len(said.curves[0].positions) <= GRID + 3
    assert said.absent == pytest.approx(1 / 5000)


def test_a_regions_parts_hold_at_once_and_a_missing_parameter_is_neutral():
    points = [{"solvent": "water", "pH": 2, "t": 140}, {"solvent": "water", "pH": 2, "t": 30}, {"solvent": "THF"}]
    assert expected(Space(SPACE), Avoid({"pH": (1, 9), "t": (20, 145)}), points[::2]) == [-1, 0]
    assert expected(Space(SPACE), Avoid({"pH": (1, 9), "t": (100, 150)}), points[:2]) == [-1, 0]
    assert expected(Space(SPACE), Trend("pH", {1: 0, 14: 1}), points[1:]) == pytest.approx([1 / 13, 0.5])


def test_axes_that_constraints_narrow_keep_their_own_units():
    listed = Space({"p": Float(0, 100)}, ["p in (10, 20, 90)"])
    points = [{"p": 10}, {"p": 20}, {"p": 90}]
    assert expected(listed, Trend("p", {0: 0, 100: 1}), points) == pytest.approx([0.1, 0.2, 0.9])
    assert expected(listed, Avoid({"p": (15, 25)}), points) == [0, -1, 0]
    sliver = Space({"p": Float(0, 1e9)}, ["p >= 10", "p <= 20"])
    assert expected(sliver, Trend("p", {0: 0, 100: 1}), points[:2]) == pytest.approx([0.1, 0.2])


def test_an_array_space_names_its_parameters():
    study = Study([(0, 1), (0, 2)], guesses=[Trend("x1", {0: 1, 2: -1}, 0.5), Avoid({"x0": (0, 0.5)})])
    (outlook,) = outlooks(study.space, standing(study))
    assert outlook.parts(np.array([[0.2, 0.0], [0.9, 1.0]])).tolist() == [[-0.5, 1], [0.5, 0]]


@pytest.mark.parametrize(
    ("said", "words"),
    [
        (Trend("T", {40: 1, 90: 0}), "The trend: 'T' is not among the parameters.*Did you mean 't'"),
        (Trend(0, {40: 1, 90: 0}), "needs a parameter's name, not 0"),
        (Trend("mesh", {0.1: 0, 1: 1}), "is the Fidelity"),
        (Trend("t", {}), "Parameter 't': scores must be 1 to 10,000 values"),
        (Trend("t", [1, -1]), "each with its score"),
        (Trend("t", "up"), "each with its score"),
        (Trend("t", dict.fromkeys(range(10_001), 0)), "1 to 10,000"),
        (Trend("t", {40: 1}), "two values at least"),
        (Trend("t", {40: 2, 90: 0}), "the score of 40 must be a number from -1 to 1, not 2"),
        (Trend("t", {40: np.nan, 90: 0}), "not nan"),
        (Trend("t", {40: True, 90: 0}), "not True"),
        (Trend("t", {np.nan: 1, 90: 0}), "must be finite"),
        (Trend("t", {"40": 1, 90: 0}), "'40' is not a number"),
        (Trend("t", pd.Series([1, 0], index=[40, 40.0])), "40 is scored twice"),
        (Trend("solvent", [("THF", 1), ("THF", 0)]), "'THF' is scored twice"),
        (Trend("solvent", {"thf": 1}), "Did you mean 'THF'"),
        (Trend("size", {17: 1}), "17 is not among its choices"),
        (Trend("rate", {0: 1, 1: 0}), "a log scale has no place for 0"),
        (Trend("t", {40: 1, 90: 0}, 80), "importance must be a number from 0 to 1"),
        (Trend("t", {40: 1, 90: 0}, by=3), "by and note must be text"),
        (Avoid({}), "The region to avoid: a region is like"),
        (Avoid("THF"), "a region is like"),
        (Avoid({"t": 100}), "give a range as its two ends"),
        (Avoid({"t": (100, 100)}), "a single value"),
        (Avoid({"t": (150, 100)}), "low 150 is above high 100"),
        (Avoid({"t": (200, 300)}), "outside its bounds"),
        (Avoid({"t": (100, None)}), "None is not a number"),
        (Avoid({"n": (11, 19)}), "none of its steps lies from 11 to 19"),
        (Avoid({"size": (100, 200)}), "none of its choices lies from 100 to 200"),
        (Avoid({"solvent": []}), "no label is given"),
        (Avoid({"solvent": ["THF", "gin"]}), "'gin' is not among its choices"),
        (Avoid({"solvent": "THF", "pH": (1, 3)}), "'pH' does not exist when 'solvent' is in"),
        ([Guess({"t": 50}), HEAT, Trend("t", {})], "Trend 2: "),
    ],
)
def test_bad_input_is_named(said, words):
    with pytest.raises((TypeError, ValueError), match=words):
        Study(SPACE, guesses=said)


def test_labels_of_every_kind_come_back_from_the_store(tmp_path):
    labels = [(1, 2), None, True, 1, [3], {"a": 1}, np.mean, lambda: 0, lambda: 1, np.arange(2)]
    scores = [(label, i / 10) for i, label in enumerate(labels)]
    said = [Trend("p", scores), Avoid({"p": labels[7]}), Avoid({"p": labels[8]}), Avoid({"p": None})]
    for _ in range(2):
        with Study({"p": Choice(labels)}, storage=tmp_path / "s.db", guesses=said) as study:
            assert all(a is b for (a, _), b in zip(standing(study)[0].scores, labels, strict=True))
            assert len(study.events("opinion")) == 4
    with Study.open(tmp_path / "s.db") as study:
        (outlook,) = outlooks(study.space, standing(study))
        parts = outlook.parts((np.arange(10)[:, None] + 0.5) / 10)
    assert parts[:, 0] == pytest.approx(-0.05 * np.arange(10))
    assert parts[:, 1:].argmax(0).tolist() == [7, 8, 1]


def test_the_latest_word_of_each_source_stands():
    study = Study(SPACE, guesses=[HEAT, HOT])
    study.guess(Trend("t", {40: 1, 90: -1}, by="Bo"))
    study.guess(Trend("t", {40: 0, 90: 1}))
    study.guess(Trend("t", {90.0: 1, 40.0: 0}))
    assert len(study.events("opinion")) == 4
    study.guess(Avoid({"t": (100.0, 150.0)}, 0))
    assert [(each.source, each.scores[0][1]) for each in standing(study)] == [("guess", 0), ("guess:Bo", 1)]
    study.guess(Trend("t", {}, 0))
    assert [each.source for each in standing(study)] == ["guess:Bo"]


def test_reopening_undoes_nothing_but_a_new_declaration_counts(tmp_path):
    def reopened(guesses, later=None):
        with Study(SPACE, storage=tmp_path / "s.db", guesses=guesses) as study:
            if later:
                study.guess(later)
            return [each.region.get("t") or each.importance for each in standing(study)]

    assert reopened([HEAT, HOT], later=Trend("t", HEAT.scores, 0.9)) == [0.9, [100, 150]]
    assert reopened([HEAT, HOT]) == reopened(None) == [0.9, [100, 150]]
    assert reopened([Avoid({"t": (120, 150)})]) == [0.9, [120, 150]]
    assert reopened([Trend("t", HEAT.scores, 0.2), HOT]) == [0.2, [100, 150]]
    assert reopened([HOT]) == [[100, 150]]


def test_opinions_follow_a_changed_space_as_far_as_they_fit():
    space = {"t": Float(20, 150), "s": Choice(["a", "b", "c"]), "n": Int(1, 9), "k": Choice([1, 5, 9]), "z": (0, 1)}
    said = [HEAT, Trend("s", {"a": 1, "b": -1}), Avoid({"n": (2, 6)}), Avoid({"k": [1, 5]}), Trend("z", {0: 0, 1: 1})]
    study = Study(space, guesses=[*said, Avoid({"s": ["a", "c"], "t": (20, 50)})])
    study.change_space({"s": Choice(["c", "d", "a"]), "t": Float(65, 200), "n": Choice([1, 4, 8]), "k": Int(1, 9)})
    study.guess(Avoid({"s": ["a", "c"], "t": (20, 70)}, 0))
    (outlook,) = outlooks(study.space, standing(study))
    points = [{"s": "a", "t": 65, "n": 4, "k": 3}, {"s": "d", "t": 200, "n": 8, "k": 5}]
    assert outlook.parts(study.space.encode(points)).tolist() == [[0, -0.5, 1, 0], [-0.5, 0, 0, 1]]
    assert len(standing(study)) == 6


def test_a_region_can_be_taken_back_after_the_space_is_reordered():
    said = {"s": ["a", "c"], "t": (20, 50)}
    study = Study({"t": Float(20, 150), "s": Choice(["a", "b", "c"])}, guesses=Avoid(said))
    study.change_space({"s": Choice(["c", "b", "a", "d"]), "t": Float(20, 150)})
    study.guess(Avoid(said, 0))
    assert not standing(study)
