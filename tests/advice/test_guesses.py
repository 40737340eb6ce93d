"""People's guesses: given in Python, stored, tried, trusted and accounted for."""

import pickle

import numpy as np
import pytest

import gasbfo
from gasbfo import Choice, Float, Guess, Int, Study
from gasbfo.advice.policy import Policy
from gasbfo.advice.trust import FIRST

SPACE = {"x": Float(-5, 5), "y": Float(-5, 5), "z": Float(-5, 5)}
OPTIMUM = {"x": 1.0, "y": -2.0, "z": 3.0}
MODELS = {"model": Choice(["tree", "knn"]), "k": Int(1, 30, when={"model": ["knn"]}), "rate": Float(1e-3, 1, log=True)}


def bowl(p):
    return sum((p[name] - value) ** 2 for name, value in OPTIMUM.items())


def drive(study, count, objective=bowl):
    for _ in range(count):
        trial = study.ask()
        study.tell(trial, objective(trial.params))
    return study.trials[-count:]


def test_a_good_guess_is_tried_first_and_its_gain_is_told():
    guess = Guess({"x": 1.2, "y": -2, "z": 3}, 0.8, by="Ana", note="Last year's run.")
    result = gasbfo.minimize(bowl, SPACE, 10, seed=0, guesses=guess)
    first, (account,) = result.trials[0], pickle.loads(pickle.dumps(result)).advice
    assert (first.source, first.point) == ("guess:Ana", pytest.approx(guess.values))
    assert account.evaluations == sum(trial.source == "guess:Ana" for trial in result.trials) > 1
    assert account.gain == pytest.approx(min(t.value for t in result.trials if t.source == "design") - result.fun)
    assert (account.suggestions[0].trial, account.tokens, account.cost) == (0, 0, 0)
    assert "x=1.2, y=-2, z=3 (trial 0, value=0.04) Last year's run." in repr(result)


@pytest.mark.parametrize("confidence", [0, 1])
def test_bad_guesses_get_a_small_allowance_whatever_they_claim(confidence):
    guesses = [Guess({"x": -5 + i / 100, "y": 5, "z": -5}, confidence) for i in range(20)]
    (account,) = gasbfo.minimize(bowl, SPACE, 30, seed=0, guesses=guesses).advice
    assert (account.evaluations, account.wins, account.gain, account.allowance) == (FIRST, 0, 0, 0)
    assert sum(each.trial is None for each in account.suggestions) == 20 - FIRST


def test_the_surest_guess_goes_first_and_sources_take_turns():
    guesses = [Guess({"x": 1}, 0.1), Guess({"x": 2}, 0.9), Guess({"x": 3}, 0.5, by="Bo")]
    study = Study(SPACE, seed=0, guesses=guesses)
    assert [study.ask().point["x"] for _ in range(3)] == pytest.approx([2, 3, 1])


def test_guesses_for_single_parameters_are_joined_and_confidence_narrows_their_search():
    def spread(confidence):
        study = Study(SPACE, seed=0, guesses=[Guess({"x": 1}, confidence), Guess({"y": -2}, confidence)])
        points = np.array([list(study.ask().point.values()) for _ in range(FIRST)])
        assert points[0, :2] == pytest.approx([1, -2])
        assert len(set(points[:, 2])) == FIRST
        return np.abs(points[:, :2] - [1, -2]).max()

    assert spread(1) < spread(0) / 4


def test_a_guess_from_another_process_applies_at_the_next_ask_and_is_completed_by_the_best_point(tmp_path):
    study = Study(SPACE, seed=0, storage=tmp_path / "s.db")
    drive(study, 12)
    best = study.best.point
    with Study.open(tmp_path / "s.db") as other:
        assert other.guess({"z": 3}).since == 12
    trial = study.ask()
    assert (trial.source, trial.point) == ("guess", pytest.approx(best | {"z": 3}))


def with_a_tried_guess(**options):
    """Trial 10 is the guess. The best point has moved since, so the guess would now be completed to a new point."""
    study = Study(SPACE, seed=0, strategy={"design": 10}, **options)
    drive(study, 10)
    study.guess({"z": -4})
    assert drive(study, 1)[0].source == "guess"
    study.tell(OPTIMUM, 0)
    return study


AMENDMENTS = {
    "drop": lambda study: study.drop(3),
    "correct": lambda study: study.correct(3, 50),
    "drop the guess": lambda study: study.drop(10),
    "correct the guess": lambda study: study.correct(10, 50),
    "change the space": lambda study: study.change_space(SPACE | {"x": Float(-6, 6)}),
}


@pytest.mark.parametrize("amendment", AMENDMENTS)
@pytest.mark.parametrize("resumed", [False, True])
def test_a_partial_guess_is_bought_once_whatever_is_amended(amendment, resumed, tmp_path):
    study = with_a_tried_guess(storage=tmp_path / "s.db" if resumed else None)
    AMENDMENTS[amendment](study)
    if resumed:
        study.close()
        study = Study.open(tmp_path / "s.db")
    assert study.ask().source != "guess"
    assert [event.trial for event in study.events("followed")] == [10]


def test_a_partial_guess_is_bought_once_after_an_interrupted_ask(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    study = with_a_tried_guess()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Policy, "_buy", interrupted)
        study.ask()
    assert study.ask().source != "guess"


def test_a_guess_that_failed_and_was_dropped_is_still_to_be_tried():
    study = Study(SPACE, seed=0, guesses=OPTIMUM)
    study.drop(study.fail(study.ask(), "no licence"))
    assert study.ask().point == pytest.approx(OPTIMUM)
    assert study.result().advice[0].suggestions[0].trial == 1


def test_someone_who_was_wrong_is_still_heard_once():
    study = Study(SPACE, seed=0, guesses=[{"x": -5, "y": 5, "z": z} for z in (-5, -4, -3)])
    drive(study, 12)
    study.guess({"x": 5, "y": 5, "z": 5})
    study.guess({"x": 5, "y": 5, "z": 4})
    assert [trial.source for trial in drive(study, 3)].count("guess") == 1


def test_a_guess_at_the_rim_of_a_deeper_basin_frees_a_stuck_run():
    def wells(p):
        x = np.array(list(p.values()))
        return min(((x + 2) ** 2).sum() / 20, 4 * ((x - 4) ** 2).sum() - 1)

    study = Study(SPACE, budget=70, seed=1)
    drive(study, 45, wells)
    assert 0 <= study.best.value < 0.01
    study.guess({"x": 4.3, "y": 3.7, "z": 4.275})
    trials = drive(study, 25, wells)
    assert trials[0].value > 0.01
    assert study.best.value < -0.5


def test_the_same_call_resumes_exactly_and_adds_no_guess(tmp_path):
    options = {"seed": 0, "budget": 24, "guesses": [Guess({"x": 1}), Guess(OPTIMUM | {"z": 2}, by="Ana")]}
    unbroken = drive(Study(SPACE, **options), 24)
    for count in (1, 2, 9, 12):
        with Study(SPACE, storage=tmp_path / "s.db", **options) as study:
            drive(study, count)
    assert [(t.point, t.source) for t in study.trials] == [(t.point, t.source) for t in unbroken]
    assert len(study.events("advice")) == 2


def test_guesses_outlive_a_change_of_space():
    study = Study(SPACE, seed=0, guesses=[{"x": 4}, {"x": 1, "y": 1}])
    study.change_space(SPACE | {"x": Float(0, 2)})
    assert study.ask().point["x"] == pytest.approx(1)
    assert len(study.result().advice[0].suggestions) == 2


def test_conditions_constraints_held_values_and_arrays():
    assert Study(MODELS, guesses={"k": 7}).ask().point.items() >= {"model": "knn", "k": 7}.items()
    assert "k" not in Study(MODELS, guesses={"model": "tree", "rate": 0.1}).ask().point
    point = Study(SPACE, constraints="x + y <= -4", guesses={"x": 0}, seed=0).ask().point
    assert point["x"] + point["y"] <= -4
    assert Study(SPACE, guesses=OPTIMUM).ask({"x": 0}).point == pytest.approx(OPTIMUM | {"x": 0})
    for guesses in ([0.25, 0.5], np.array([[0.25, 0.5]]), {"x0": 0.25, "x1": 0.5}):
        assert Study([(0, 1)] * 2, guesses=guesses).ask().params.tolist() == [0.25, 0.5]


def test_a_guess_is_not_paid_for_twice():
    study = Study(MODELS | {"rate": Choice([1, 2])}, seed=0, x0={"model": "tree", "rate": 1})
    study.guess({"model": "tree", "rate": 1})
    points = [repr(study.ask().point) for _ in range(12)]
    assert len(set(points)) == 12


@pytest.mark.parametrize(
    ("guesses", "words"),
    [
        ({"rate": 2}, "'rate': 2.0 is outside its bounds"),
        ([{"k": 1}, {"Rate": 0.1}], "Guess 2: .*Did you mean 'rate'"),
        ({}, "names no parameter"),
        (Guess({"k": 1}, 80), "confidence must be a number from 0 to 1, not 80"),
        (Guess({"k": 1}, float("nan")), "confidence"),
        (Guess({"k": 1}, by=3), "must be text"),
        ({"model": "tree", "k": 3}, "'k' does not exist when 'model' is 'tree'"),
        ({"model": "knn", "k": 3, "rate": 0.9}, "breaks the constraint 'rate <= 0.5'"),
        ([{"k": 1}] * 1001, "at most 1,000 guesses"),
    ],
)
def test_a_bad_guess_is_refused_before_a_file_is_made(guesses, words, tmp_path):
    with pytest.raises((ValueError, TypeError), match=words):
        Study(MODELS, constraints="rate <= 0.5", guesses=guesses, storage=tmp_path / "s.db")
    assert not list(tmp_path.iterdir())


def test_a_result_leads_to_its_study_unless_it_was_pickled():
    result = gasbfo.minimize(bowl, SPACE, 3, seed=0)
    assert len(result.to_frame()) == 3
    with pytest.raises(ValueError, match="has no study"):
        pickle.loads(pickle.dumps(result)).to_frame()


def test_advice_that_has_proved_itself_focuses_the_search_but_cannot_shut_it_in():
    def ledge(p):
        return (p["x"] - 4) ** 2 / 100 + (p["y"] - 2) ** 2 + (p["z"] - 2) ** 2

    study = Study(SPACE, budget=50, seed=0, guesses=Guess({"x": 0, "y": 2.3, "z": 2.3}, 0.8))
    trials = drive(study, 50, ledge)
    focus = study.events("focus")[0]
    assert (focus.data["source"], focus.data["ranges"]["x"]) == ("guess", pytest.approx([-1.166, 1.166], abs=1e-3))
    assert abs(trials[focus.trial].point["x"]) < 1.17
    assert study.best.point["x"] > 3


def test_a_focused_search_keeps_constraints_steps_scales_and_held_values():
    space = MODELS | {"a": Float(0, 10), "b": Float(0, 10)}
    guess = {"model": "knn", "k": 9, "rate": 0.012, "a": 3.1, "b": 3.8}

    def loss(p):
        return abs(p.get("k", 0) - 9) / 30 + np.log(p["rate"] / 0.01) ** 2 + (p["a"] - 3.5) ** 2 + (p["b"] - 4) ** 2

    study = Study(space, budget=40, seed=0, constraints="a + b <= 7", guesses=guess)
    assert all(trial.feasible for trial in drive(study, 35, loss))
    assert study.events("focus")[0].data["ranges"].keys() == {"rate", "a", "b"}
    assert study.best.value < 0.2
    assert study.ask({"a": 0.1}).point["a"] == 0.1
