"""The report's answers, on studies whose truth is known."""

import re

import numpy as np
import pytest

import gasbfo
from gasbfo import Choice, Float, Int
from gasbfo.report import Report
from gasbfo.report.facts import Facts
from gasbfo.report.renewals import renewals
from gasbfo.report.sections.progress import hypervolume
from gasbfo.store import lifecycle

BEST, IMPROVING, MATTER = "What is the best setting?", "Is it still improving?", "Which parameters matter?"
BOUND, FAILED, BIND = "Is the best against a bound?", "What failed, and why?", "Do the constraints bind?"
SQUARE = {"a": Float(0, 1), "b": Float(0, 1)}


def sequence(values, **options):
    study = gasbfo.Study(SQUARE, **options)
    for point, value in zip(np.random.default_rng(0).random((len(values), 2)), values, strict=True):
        study.tell(point, value)
    return study


def test_the_best_is_feasible_and_keeps_its_sign():
    results = [{"yield": 5, "cost": 1}, {"yield": 9, "cost": 3}, {"yield": 7, "cost": 1}]
    answers = Report(sequence(results, objectives={"yield": "max"}, constraints="cost <= 2")).answers
    assert answers[BEST].startswith("yield = 7 in trial 2")
    assert answers[BIND] == "2 of 3 results met them all. Some that broke cost <= 2 were better than the best."


def test_nothing_feasible_is_said():
    answers = Report(sequence([{"value": 1, "cost": 3}] * 3, constraints="cost <= 2")).answers
    assert "none of the 3 finished trials is feasible" in answers[BEST]
    assert "No trial has met cost <= 2" in answers[BIND]


def test_a_constraint_at_its_limit_is_named():
    results = [{"value": -cost, "cost": cost, "mass": 1} for cost in (0.5, 1, 1.999)]
    answer = Report(sequence(results, constraints=["cost <= 2", "mass <= 5"])).answers[BIND]
    assert answer.endswith("The best is at the limit of cost <= 2.")


def test_repeats_and_standard_errors_say_how_sure_the_best_is():
    study = gasbfo.Study(SQUARE)
    study.tell([0.5, 0.5], 1.0, error=0.25)
    assert re.match(r"value ≈ \S+ in trial 0", Report(study).answers[BEST])
    assert "this is an estimate, likely between" in Report(study).html()
    study.tell([0.5, 0.5], 3.0)
    assert "evaluated 2 times, with a mean of 2 and a standard deviation of 1.4" in Report(study).html()


def test_scatter_warns_of_a_lucky_draw(told):
    rng = np.random.default_rng(0)
    noisy = Report(told(lambda p: 10 * p["a"] + rng.normal(), SQUARE, 60)).html()
    assert "lucky draw" in noisy
    assert "lucky draw" not in Report(told(lambda p: 10 * p["a"], SQUARE, 60)).html()


@pytest.mark.parametrize("scale", [1, -1e-18, 1e18])
@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        (np.linspace(10, 1, 40), "Yes: the last 10"),
        (10.0 ** -np.linspace(0, 6, 40), "Yes, in small steps"),
        (1 + 10.0 ** -np.linspace(0, 6, 40), "Hardly"),
        (np.append(100, np.linspace(1.01, 1, 39)).repeat([6] + [1] * 39), "Slowly"),
        (np.abs(np.arange(40) - 9.0), "No: the last 30 evaluations"),
        (np.linspace(10, 1, 6), "It is too early"),
    ],
)
def test_whether_it_is_still_improving(values, verdict, scale):
    study = sequence(scale * values, objectives={"value": "min" if scale > 0 else "max"})
    assert Report(study).answers[IMPROVING].startswith(verdict)


def test_an_exhausted_space_needs_no_more_budget():
    result = gasbfo.minimize(lambda p: p["n"], {"n": Int(1, 4)}, budget=5)
    assert Report(result.study).answers[IMPROVING] == "No: every possible setting has been tried."


def test_hypervolume_agrees_with_the_exact_areas():
    study = sequence([[2, 2], [0, 1], [1, 0], [0.5, 0.5]], objectives={"f": "min", "g": "min"})
    areas = np.array([0, 0.11, 0.21, 0.46])  # up to the reference point (1.1, 1.1)
    assert hypervolume(Facts(study)) == pytest.approx(areas / 0.46, abs=0.02)
    assert Report(study).answers[BEST].startswith("Trial 3 is the most balanced of 3")


@pytest.mark.parametrize("scale", [1, 1e-18])
def test_influence_is_in_proportion_to_effect(told, scale):
    study = told(lambda x: scale * (3 * x[0] + x[2]), [(0, 1)] * 4, 40)
    assert Facts(study).models[0].importance == pytest.approx([0.75, 0, 0.25, 0], abs=0.03)
    assert re.fullmatch(
        r"Mostly x0 \(7\d%\) and x2 \(2\d%\); x\d and x\d hardly matter\.", Report(study).answers[MATTER]
    )


def test_penalties_do_not_hide_what_matters(told):
    study = told(lambda x: 1e50 if x[0] > 0.9 else x[0], [(0, 1)] * 3, 50)
    assert Report(study).answers[MATTER].startswith("Mostly x0")


@pytest.mark.parametrize(("d", "count"), [(2, 30), (20, 40)])
def test_noise_is_not_taken_for_influence(told, d, count):
    rng = np.random.default_rng(1)
    assert Report(told(lambda x: rng.normal(), [(0, 1)] * d, count)).answers[MATTER].startswith("It is not clear")


def test_bounds_are_judged_on_each_parameters_own_scale():
    space = {
        "rate": Float(1e-6, 1, log=True),
        "depth": Int(1, 3),
        "flag": Int(0, 1),
        "held": Float(2, 2),
        "kind": Choice(["a", "b", "c"]),
        "share": Float(0, 1),
    }
    study = gasbfo.Study(space)
    study.tell({"rate": 1e-3, "depth": 3, "flag": 1, "held": 2, "kind": "a", "share": 0.001}, 1)
    assert Report(study).answers[BOUND] == "Yes, in depth (upper) and share (lower)."
    study.tell({"rate": 1e-3, "depth": 2, "flag": 1, "held": 2, "kind": "a", "share": 0.5}, 0)
    assert Report(study).answers[BOUND].startswith("No")


@pytest.mark.parametrize(("optimum", "verdict"), [(1.5, "Likely: the model improves"), (0.985, "just inside")])
def test_whether_a_wider_range_would_help(told, optimum, verdict):
    def objective(p):
        return (p["a"] - optimum) ** 2 + (p["b"] - 0.5) ** 2

    study = told(objective, SQUARE, 40)
    for point in ({"a": 0.985, "b": 0.5}, {"a": 1.0, "b": 0.5}):
        study.tell(point, objective(point))
    assert verdict in Report(study).html()


def test_failures_are_grouped_by_cause_and_located(told):
    def objective(p):
        if p["kind"] == "wet":
            raise RuntimeError("No licence")
        if p["a"] > 0.6:
            raise RuntimeError(f"Diverged at step {p['a'] * 1000:.0f}\nthe log")
        return p["a"]

    study = told(objective, SQUARE | {"kind": Choice(["dry", "damp", "moist", "wet"])}, 80)
    diverged = [trial for trial in study.trials if trial.message.startswith("Diverged")]
    report = Report(study)
    assert f"{len(study.result().failures)} of 80 evaluations failed" in report.answers[FAILED]
    assert f"At a ≥ {min(trial.point['a'] for trial in diverged):.4g}: {len(diverged)} of" in report.html()
    assert "At kind = wet" in report.html()


def test_random_failures_get_no_place(told):
    rng = np.random.default_rng(0)
    study = told(lambda x: np.nan if rng.random() < 0.2 else x[0], [(0, 1)] * 5, 60)
    assert "No clear pattern" in Report(study).html()


def test_old_fields_keep_their_place_when_the_space_changes():
    study = gasbfo.minimize(lambda p: p["a"] + p["b"], SQUARE, 30, seed=0, strategy="paper").study
    before = re.findall(r"<small>a = [^<]*", Report(study).html())
    assert before
    study.change_space({"a": Float(-5, 5), "b": Float(0, 1), "c": Int(0, 3)}, past={"c": 0})
    assert re.findall(r"<small>a = [^<]*", Report(study).html()) == before
    assert all(renewal.agents.shape[1] == 2 for renewal in renewals(Facts(study)))


def test_advice_is_listed_with_its_reason_and_its_gain():
    study = gasbfo.Study(SQUARE, seed=0, budget=20)
    study.tell([0.9, 0.9], 1.8)
    study.guess({"a": 0.0, "b": 0.0}, by="Ana", note="Corners are cheap.")
    for _ in range(19):
        trial = study.ask()
        study.tell(trial, sum(trial.point.values()))
    report = Report(study)
    assert re.match(r"“guess:Ana” bought \d+ trials? and found 1 new best", report.answers["Did the advice pay?"])
    assert "Corners are cheap." in report.html()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "values",
    [
        [*[1.0] * 19, 1 - 1e-13],
        [5, 4, 3, *[0.0] * 16, -1e-13],
        [*np.linspace(9, 2, 10), *(1 - 1e-13 * np.arange(30))],
        [*np.linspace(9, 2, 10), *(1e-13 * np.arange(30, 0, -1))],
    ],
)
def test_a_gain_of_rounding_size_is_none(values, sign):
    study = sequence(sign * np.array(values), objectives={"value": "min" if sign > 0 else "max"})
    assert Report(study).answers[IMPROVING].startswith("No: ")


def test_a_front_that_moves_by_rounding_is_not_improving():
    values = [*([v, v] for v in np.linspace(9, 2, 10)), *[[1, 1]] * 8, [1 - 1e-13, 1], [1, 1 - 1e-13]]
    assert Report(sequence(values, objectives={"f": "min", "g": "min"})).answers[IMPROVING].startswith("Hardly")


def test_penalties_do_not_make_a_gain_look_small():
    assert Report(sequence([*[1e50] * 8, *np.linspace(10, 1, 32)])).answers[IMPROVING].startswith("Yes")


@pytest.mark.parametrize(
    ("message", "causes"),
    [
        ("the command exited with code {} (in runs/0007)", 2),
        ("the command was killed by signal {}", 2),
        (f"CalledProcessError: Command '{'solver ' * 40}' returned non-zero exit status {{}}.", 2),
        ("SystemExit: {}", 2),
        ("failed, returncode=-{}", 2),
        ("OSError: [Errno {}]", 2),
        ("HTTP Error 50{}", 2),
        ("exit code 0xC000000{}", 2),
        ("the solver failed\nexit code {}\nsee the log", 2),
        ("Traceback (most recent call last):\n  ...\nError E10{}", 2),
        ("diverged at step {}", 1),
        ("error {}.5 is too large", 1),
        ("RuntimeError: {} cells are inverted", 1),
        ("the command exited with code 1 (in runs/000{0}-{0})", 1),
    ],
)
def test_codes_tell_causes_apart_and_other_numbers_do_not(message, causes):
    study = gasbfo.Study(SQUARE)
    for number in (2, 3):
        study.fail([0.5, 0.5], message.format(number))
    assert ("failed, all with" if causes == 1 else "failed, 1 of them with") in Report(study).answers[FAILED]


def test_a_binding_constraint_is_found_among_very_many():
    results = [{"value": -cost, "cost": cost} for cost in (0.5, 1, 1.999)]
    limits = [f"cost <= {limit}" for limit in range(62, 1, -1)]
    assert Report(sequence(results, constraints=limits)).answers[BIND].endswith("at the limit of cost <= 2.")


def test_an_outage_is_told_from_failures():
    study = sequence([3, 2, 1])
    lost = [study.drop(study.fail([0.5, b], "No licence")).number for b in (0.1, 0.2)]
    study.record("outage", {"trials": lost, "error": "No licence"})
    report = Report(study)
    assert (
        report.answers[FAILED] == "Nothing failed in 3 evaluations. 2 trials were lost to an outage, and not charged."
    )
    assert report.answers["What was tried?"] == "3 complete and 2 lost to an outage."
    study.correct(lost[0], 5)
    assert "1 trial was lost" in Report(study).answers[FAILED]


def test_a_control_is_not_the_colonys_proposal():
    study = gasbfo.minimize(lambda p: p["a"], SQUARE, 12, seed=0).study
    before = Report(study).answers["What did the colony do?"]
    with study._history.writing() as change:
        control = lifecycle.begin(change, study.definition, study.best.point, "control")
    study.tell(control, study.best.value)
    report = Report(study)
    assert report.answers["What did the colony do?"] == before
    assert "run again to tell an outage" in report.html()


def test_a_change_of_objective_is_mentioned():
    study = sequence([3, 2, 1])
    study.record("objective", {"name": "drag"}, 0)
    assert "objective" not in Report(study).answers[BEST]
    study.record("objective", {"name": "drag"}, 1)
    study.record("objective", {"name": "lift"}, 2)
    assert "The objective was edited at trial 1 and replaced by “lift” at trial 2, so" in Report(study).answers[BEST]


@pytest.mark.parametrize(
    ("result", "options"),
    [
        (1, {}),
        (1, {"budget": 5}),
        (np.nan, {}),
        ({"value": 1, "cost": 3}, {"constraints": "cost <= 2"}),
        ([1, 2], {"objectives": {"f": "min", "g": "min"}}),
    ],
)
def test_one_of_anything_is_singular(result, options):
    study = gasbfo.Study({"a": Float(0, 1), "c": Choice(["p", "q"])}, **options)
    study.tell({"a": 0, "c": "p"}, result)
    text = re.sub(r"<(style|script)>.*?</\1>|<[^>]*>", "|", Report(study).html(), flags=re.S)
    assert not re.findall(r"\b1 (?:best |finished )?(?:trials|results|evaluations|\w+ are)|the 1 |of 1 on", text)
