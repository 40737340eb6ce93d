"""Steps, fidelities and matches, from the study file and by hand."""

import inspect
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gasbfo import Study
from gasbfo.cli import main
from gasbfo.cli.study_file import StudyFile, TopTable

X = "x = { low = 0, high = 1 }"
MESH = "mesh = { levels = { coarse = 1, fine = 4 } }"
CURVE = 'y = { match = "measured.csv", at = "t", errors = "sd" }'
ONE = "budget = 1\nx0 = { x = 0.5 }"


@pytest.fixture(autouse=True)
def gasbfo(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("measured.csv").write_text("t,y,sd\n1,2,0.5\n2,,\n3,5,1\n")

    def run(line, code=0):
        assert main(line.split()) == code
        out, err = capsys.readouterr()
        return json.loads(out) if "--json" in line else out + err

    return run


def write(top=ONE, parameters=X, objectives='value = "min"', run=""):
    Path("study.toml").write_text(
        f"seed = 0\n{top}\n[parameters]\n{parameters}\n[objectives]\n{objectives}\n[run]\n{run}"
    )


def trials():
    with Study.open("study.db") as study:
        return study.trials


def test_every_keyword_of_a_study_has_its_key():
    assert set(inspect.signature(Study).parameters) - set(TopTable.__struct_fields__) == {"space"}


@pytest.mark.parametrize(
    ("table", "values", "costs"),
    [
        ('type = "fidelity", cheapest = 0.25, full = 1.0', [0.25, 1], [0.25, 1]),
        ("cheapest = 8, full = 2, costs = [1, 10]", [8, 2], [0.1, 1]),
        ('levels = ["a", "b"], costs = [1, 2], note = "n"', ["a", "b"], [0.5, 1]),
    ],
)
def test_a_fidelity(table, values, costs):
    write(parameters=f"{X}\nmesh = {{ {table} }}")
    with StudyFile.read("study.toml").study() as study:
        assert (study.space.fidelity.values, study.space.fidelity.costs) == (values, costs)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"parameters": 'm = { type = "fidelity", low = 1, high = 2 }'}, "cheapest is missing: a fidelity has"),
        ({"parameters": 'm = { levels = ["a", "b"] }'}, "parameter m: give each level its cost"),
        ({"objectives": "y = 7"}, "{ match = 7.0 }"),
        ({"objectives": "steps = 7"}, "belongs at the top"),
        ({"objectives": 'y = { match = [1, 2], errors = "sd" }'}, "errors names a part of a file"),
        ({"objectives": 'y = { match = "absent.csv" }'}, "no file"),
        ({"objectives": 'z = { match = "measured.csv" }'}, "needs the columns z"),
        ({"top": "steps = 3"}, "as in progress ="),
        ({"run": "progress = '(a)(b)'"}, "needs steps"),
        ({"top": "steps = 3", "run": "progress = '(a)'"}, "a group around the step"),
        ({"run": "curves.y = {}"}, "run.curves has 'y'"),
        ({"objectives": "y = { match = [1, 2] }", "run": "curves.y.at = 1"}, "their places in at"),
        ({"objectives": CURVE, "run": 'curves.y.file = "../shared"'}, "inside the evaluation's own directory"),
    ],
)
def test_a_mistake_is_named_before_anything_is_made(gasbfo, given, cause):
    write(**given | {"run": 'command = "true"\n' + given.get("run", "")})
    assert cause in gasbfo("run", 1)
    assert not Path("study.db").exists()


@pytest.mark.parametrize(
    ("script", "keys"),
    [
        ("printf '4 8\\n0 0\\n' > out; echo done", 'curves.y = { file = "out", column = 2, at = 1 }'),
        ("printf 'y\\n2\\nnan\\n6\\n'", ""),
        ("""echo '{"t": [1, 3], "out": {"y": [2, 0.6D1]}}'""", 'curves.y = { column = "out_y", at = "t" }'),
        ("echo [2, null, 6] > out.json", 'results = "out.json"'),
    ],
)
def test_a_programs_curve(gasbfo, script, keys):
    write(objectives=CURVE, run=f"shell = true\ncommand = {json.dumps(script)}\n{keys}")
    gasbfo("run")
    assert [(trial.value, trial.notes) for trial in trials()] == [(1.0, {})]


def test_a_long_curve_in_json_beside_a_matched_number_and_a_note(gasbfo):
    Path("result").write_text(json.dumps({"y": [0.5] * 4000, "ph": 9, "checkpoint": "best.pt"}))
    objectives = f"y = {{ match = {[0] * 4000} }}\nph = {{ match = 7, weights = 2 }}"
    write(objectives=objectives, run='command = "cat {{here}}/result"')
    gasbfo("run")
    assert [(trial.value, trial.notes) for trial in trials()] == [(pytest.approx(1008), {"checkpoint": "best.pt"})]


def test_other_columns_or_places_are_another_objective_until_accepted(gasbfo):
    Path("out").write_text("0 0 0\n4 8 4\n")
    run = 'command = "cat {{here}}/out"\ncurves.y = { column = 2, at = 1 }'
    write(objectives=CURVE, run=run)
    gasbfo("run")
    write(objectives=CURVE, run=run.replace("2", "3"))
    assert "another curve y" in gasbfo("run", 1)
    write(objectives=CURVE, run=run)
    Path("measured.csv").write_text("t,y,sd\n1,2,0.5\n2,,\n3,9,1\n")
    assert "measurements" in gasbfo("run", 1)
    gasbfo("change")
    assert trials()[0].value == 9
    Path("measured.csv").write_text("t,y,sd\n1,2,0.5\n2,,\n3.5,9,1\n")
    assert " at " in gasbfo("run", 1)


def test_a_function_has_all_three(gasbfo, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("cheaper_model.py").write_text(
        "import gasbfo\n"
        "def main(p):\n"
        "    gasbfo.current_trial().report(4.0, 1)\n"
        "    return {'y': [2, 0, 6], 'level': p['mesh']}\n"
    )
    write(f"{ONE}\nsteps = 2", f"{X}\n{MESH}", CURVE, 'function = "cheaper_model:main"')
    gasbfo("run")
    assert [(t.value, t.reports, t.notes) for t in trials()] == [(1.0, {1: 4.0}, {"level": "fine"})]


def test_a_run_of_programs_pays_by_the_step_and_ends_at_the_full_level(gasbfo):
    script = "echo epoch 1 loss {{x}}; [ {{trial}} != 0 ] || exit 3; echo epoch 2 loss {{x}} on {{mesh}}"
    write("budget = 2\nsteps = 2\nx0 = { x = 0.5 }", f"{X}\n{MESH}", run=f"shell = true\ncommand = '{script}'")
    with Path("study.toml").open("a") as file:
        file.write("\nprogress = 'epoch (\\d) loss (\\S+)'")
    gasbfo("run")
    status = gasbfo("status --json")
    assert (trials()[0].state, trials()[0].cost) == ("failed", 0.5)
    assert (status["best"]["params"]["mesh"], status["best"]["step"], status["cost"] <= 2) == ("fine", 2, True)


def test_steps_and_levels_by_hand(gasbfo):
    write("budget = 9\nsteps = 4", f"{X}\n{MESH}")
    assert [each["params"]["mesh"] for each in gasbfo("ask -n 2 --full --json")] == ["fine"] * 2
    assert "cheaper level, mesh='coarse', which costs 0.25" in gasbfo("ask --fixed mesh=coarse")
    assert "go on" in gasbfo("tell study.toml 0 3 --step 1")
    assert gasbfo("tell study.toml 0 value=2 --step 2 --note checkpoint=a.pt --json")["go_on"]
    assert "must rise" in gasbfo("tell study.toml 0 2 --step 1", 1)
    assert "stop it" in gasbfo("tell study.toml 0 pruned")
    told = gasbfo("tell study.toml 1 1.5 --step 4 --json")
    assert (told["go_on"], told["state"], told["value"]) == (False, "complete", 1.5)
    said = gasbfo("tell study.toml 2 0.1")
    assert ("cheaper level" in said, "feasible" in said) == (True, False)
    assert gasbfo("tell study.toml 0 --note by=Ada --json")["notes"] == {"checkpoint": "a.pt", "by": "Ada"}
    status = gasbfo("status --json")
    assert (status["counts"]["pruned"], status["cheap"], status["cost"], status["best"]["trial"]) == (1, 1, 1.75, 1)
    assert all(text in gasbfo("status") for text in ("1 pruned", "1 at a cheaper level", "1.75 full"))
    for top, steps in (("steps = 8", 8), ("", None)):
        write(top, f"{X}\n{MESH}")
        gasbfo("change")
        with Study.open("study.db") as study:
            assert study.definition.steps == steps


def test_a_curve_by_hand_is_never_extrapolated_and_needs_no_scipy(gasbfo):
    write(objectives=CURVE)
    Path("out.csv").write_text("t,y\n0,0\n2.5,5\n")
    tell = "tell study.toml new --params x=0.5"
    assert "a measurement at 3, and nothing is extrapolated" in gasbfo(f"{tell} --curve out.csv --at t", 1)
    assert "--curve FILE" in gasbfo("tell study.toml new 1.5 --params x=0.5", 1)
    assert "has 2 points, but 3 points were measured" in gasbfo(f"{tell} --curve y=out.csv")
    Path("measured.csv").unlink()  # the study has its own copy
    Path("out.csv").write_text("t,y\n0,0\n2.9999999,6\n")
    assert gasbfo("correct study.toml 0 --curve out.csv --at t --json")["value"] == pytest.approx(1)
    code = (
        "import sys; from gasbfo.cli import main; main(sys.argv[1:]); main(['status']); print('scipy' in sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", code, *tell.split(), "--curve", "out.csv", "--at", "t"])
    assert (b"Trial 1 is complete" in said, said.split()[-1]) == (True, b"False")


@pytest.mark.needs(program="ngspice")
def test_the_calibration_example_fits_to_its_noise_at_the_true_values(gasbfo):
    example = Path(__file__).parents[2] / "examples" / "circuit" / "calibrate"
    shutil.copytree(example, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("study.db*", "study-runs"))
    truth = "budget = 2\nx0 = { c_input = 2200, c_bypass = 100, r_gain = 82, c_load = 330 }"
    Path("study.toml").write_text(Path("study.toml").read_text().replace("budget = 40", truth))
    gasbfo("run")
    noise = np.random.default_rng(0).normal(size=39)
    assert trials()[0].value == pytest.approx(noise @ noise, rel=0.02)
    assert trials()[1].value > 10 * trials()[0].value
