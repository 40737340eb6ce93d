import math
from pathlib import Path

import numpy as np
import pytest

from gasbfo import Float, Int, Study, minimize
from gasbfo.cli import main
from gasbfo.report import Report

SPACE = {"hours": (0, 24), "catalyst": (0, 5)}
RATE = {"rate": "made / (hours + 6)"}
POINT = {"hours": 4, "catalyst": 2}


def study_of(formulas=RATE, space=SPACE, objectives=frozendict(rate="max"), **options):
    return Study(space, formulas=formulas, objectives=objectives, seed=0, **options)


def test_formulas_read_parameters_labels_metrics_and_each_other():
    formulas = {
        "net gain": "`made [g]` * price - max",
        "price": "2 + (solvent == 'price')",
        "max": "max(hours, 10) * (`made [g]` > 1)",
        "rate": "`net gain` / hours",
    }
    study = study_of(formulas, {"hours": (1, 24), "solvent": ["price", "DMF"]})
    assert study.definition.metrics == ("made [g]",)
    trial = study.tell({"hours": 4, "solvent": "price"}, {"made [g]": 50, "rate": -1})
    assert trial.metrics == {"made [g]": 50, "net gain": 140, "price": 3, "max": 10, "rate": 35}
    assert study.best.value == 35
    columns = {"hours": np.array([2, 0, 2]), "solvent": ["DMF"] * 3, "made [g]": [10, 10, math.nan]}
    np.testing.assert_array_equal(study.goals.formula_values("rate", columns), [5, math.nan, math.nan])
    np.testing.assert_array_equal(study.goals.formula_values("max", columns), [10, 10, math.nan])


@pytest.mark.parametrize(
    ("formulas", "message"),
    [
        ({"rate": "a + 1", "a": "b", "b": "rate"}, "'rate' reads 'a' reads 'b' reads 'rate'"),
        ({"rate": "rate * 2"}, "'rate' depends on itself"),
        ({"hours": "made"}, "Formula 'hours': a parameter has that name"),
        ({"rate": "made /"}, "Formula 'rate': it cannot be read"),
        ({"rate": "open('x')"}, "Formula 'rate': it may hold only"),
        ({"rate": "solvent * made"}, "Formula 'rate': the choices of 'solvent' are not all numbers"),
        ({"rate": "made * (solvent == 'THF')"}, "Formula 'rate'.*'THF'"),
        ({"rate": "unit-cost", "unit-cost": "made"}, "Formula 'rate': put the name 'unit-cost' in backticks"),
        ({"rate": 3}, "Formula 'rate' must be text"),
        ("made / hours", "formulas must be like"),
        ({f"f{i}": f"f{i + 1} + f{i + 1}" + " " * 999 for i in range(40)}, "Formula 'f\\d+': it is longer"),
    ],
)
def test_bad_formulas_are_refused_before_a_file_is_made(formulas, message, tmp_path):
    with pytest.raises((ValueError, TypeError), match=message):
        study_of(formulas, SPACE | {"solvent": ["DMF", "water"]}, storage=tmp_path / "s.db")
    assert not list(tmp_path.iterdir())


def test_a_bare_number_and_its_error_belong_to_the_one_measured_metric():
    study = study_of()
    trial = study.tell(POINT, 50, error=2)
    assert (trial.metrics, trial.errors) == ({"made": 50, "rate": 5}, {"made": 2})
    assert study.goals.standard_errors(trial.point, trial.metrics, trial.errors) == pytest.approx([0.2])
    assert study.goals.standard_errors(trial.point, trial.metrics, {"rate": 0.7, "made": 2}) == [0.7]
    two = study_of({"rate": "made / used"})
    with pytest.raises(TypeError, match=r"a dict of metrics \('made', 'used'\)"):
        two.tell(POINT, 50)
    assert two.tell(POINT, math.nan).state == "failed"


def test_corrections_work_formulas_out_again():
    study = study_of()
    trial = study.tell(POINT, {"made": 50})
    assert study.correct(trial, trial.metrics | {"made": 60}).value == 6
    assert study.correct(trial, params={"hours": 14}).value == 3
    with pytest.raises(ValueError, match="'rate' is worked out as made"):
        study.correct(trial, {"rate": 9})
    assert study.correct(trial, math.nan).metrics == {}


def test_an_undefined_formula_loses_no_measurement():
    study = study_of({"rate": "made / hours"})
    trial = study.tell(POINT | {"hours": 0}, 50)
    assert (trial.state, trial.metrics, trial.feasible, trial.waits_for) == ("complete", {"made": 50}, False, ())
    assert "the formula for 'rate' is undefined" in study.result().message
    study.change_space(formulas=RATE)
    assert study.best.value == 50 / 6
    limited = study_of({"rate": "made / hours"}, objectives={"made": "max"}, constraints="rate >= 1")
    trial = limited.tell(POINT | {"hours": 0}, 50)
    assert not trial.feasible
    assert limited.goals.violations(trial.point, trial.metrics) == [1]


def test_a_limit_on_a_formula_of_parameters_is_never_broken(tmp_path):
    space = {"a": Int(0, 10), "boost": [False, True], "b": Float(0, 10, when={"boost": True})}
    options = {"objectives": {"y": "max"}, "constraints": ["cost <= 6"], "storage": tmp_path / "s.db"}
    study = study_of({"cost": "twice + b", "twice": "2 * a"}, space, **options)
    trials = [study.tell(trial := study.ask(), trial.params["a"]) for _ in range(8)]
    costs = [2 * trial.point["a"] + trial.point.get("b", 0) for trial in trials]
    assert [trial.metrics["cost"] for trial in trials] == costs
    assert max(costs) <= 6
    assert {trial.point["boost"] for trial in trials} == {False, True}
    assert not study.tell({"a": 4, "boost": False}, 99).feasible
    assert "cost <= 6" in Report(study).answers["Do the constraints bind?"]

    study = Study.open(tmp_path / "s.db", constraints="cost <= 6")
    study.change_space(formulas={"cost": "a + b"})
    assert study.best.metrics == {"y": 99, "cost": 4}
    assert study_of({"cost": "a + b"}, space, **options).best.value == 99


def test_an_inactive_parameter_counts_as_zero_in_a_lower_limit_too():
    space = {"boost": [False, True], "b": Int(0, 3, when={"boost": True})}
    study = study_of({"dose": "2 * b"}, space, {"y": "max"}, constraints="dose >= 4")
    assert sorted(study.ask().point["b"] for _ in range(2)) == [2, 3]
    assert not study.tell({"boost": False}, 1).feasible


def test_other_formulas_are_another_study(tmp_path):
    study = study_of(storage=tmp_path / "s.db")
    study.tell(POINT, {"made": 50, "waste": 7})
    with pytest.raises(ValueError, match=r"its formula for 'rate' is 'made / \(hours \+ 6\)', not 'made'"):
        study_of({"rate": "made"}, storage=tmp_path / "s.db")
    with pytest.raises(ValueError, match=r"trial 0 has a measured waste of 7\.0, which would be lost"):
        study.change_space(formulas=RATE | {"waste": "100 - made"})
    with pytest.raises(ValueError, match="No trial has the metric 'mad'"):
        study.change_space(formulas={"rate": "mad"})
    assert Study.open(tmp_path / "s.db").best.metrics == {"made": 50, "waste": 7, "rate": 5}


def test_a_resumed_run_is_exact(tmp_path):
    def run(stop, **options):
        goals = {"formulas": RATE | {"cost": "hours + catalyst"}, "objectives": {"rate": "max"}}
        result = minimize(
            lambda p: p["hours"] * p["catalyst"],
            SPACE,
            12,
            seed=0,
            constraints="cost <= 20",
            callback=lambda _, trial: trial.number == stop,
            **goals | options,
        )
        return [(trial.point, trial.metrics) for trial in result.trials]

    assert len(run(8, storage=tmp_path / "s.db")) == 9
    assert run(None, storage=tmp_path / "s.db") == run(None)


def test_a_misspelt_input_stops_a_run_at_once():
    result = minimize(lambda p: {"made": 1.0}, SPACE, 9, formulas={"rate": "mad / 2"}, objectives={"rate": "max"})
    assert result.nfev == 1
    assert "Formula 'rate': 'mad' is neither a parameter nor" in result.message


def test_commands_and_sheets(tmp_path, monkeypatch, capsys):
    def gasbfo(line, code=0):
        assert main(line.split()) == code
        return "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    toml = """budget = 4
        objectives = { rate = "max" }
        parameters = { hours = { low = 0, high = 24 } }
        run = { command = "echo 12" }
        [formulas]
        rate = "made / (hours + 6)"
    """
    Path("study.toml").write_text(toml)
    assert gasbfo("ask study.toml").splitlines()[0] == "trial,hours,made,message"
    assert "made=50, rate=5 (the best" in gasbfo("tell study.toml 0 Made=50 --params hours=4")
    Path("old.csv").write_text("hours,made,Rate [g/h]\n14,60,9.9\n24,30,#DIV/0!\n")
    assert "2 new results. Worked out by formula, not read: Rate [g/h]." in gasbfo("import study.toml old.csv")
    gasbfo("run study.toml")
    *told, run = Study.open("study.db").trials
    assert [trial.metrics for trial in told[1:]] == [{"made": 60, "rate": 3}, {"made": 30, "rate": 1}]
    assert run.value == 12 / (run.point["hours"] + 6)

    gasbfo("export study.toml -o all.csv")
    Path("study.toml").write_text(toml.replace("(hours + 6)", "2"))
    assert "its formula for 'rate'" in gasbfo("run study.toml", 1)
    gasbfo("change study.toml")
    assert "4 already in the study" in gasbfo("import study.toml all.csv")
    assert [trial.value for trial in Study.open("study.db").trials] == [25, 30, 15, 6]
    Path("study.toml").write_text(toml + "seed = 3")
    assert "seed is under [formulas], but it belongs at the top" in gasbfo("status study.toml", 1)
