import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from provider_mocks import MockProvider, advice

import gasbfo
from gasbfo.cli import main
from gasbfo.cli.study_file import StudyFile, open_study

X = "[parameters]\nx = { low = 0, high = 1 }\n"
RUN = "budget = 1\n" + X + "[run]\n"
FULL = """
description = "A wing"
budget = 12
seed = 3
constraints = ["span + ribs <= 12", "lift >= 0.4"]
x0 = [{ span = 2.5, ribs = 4, skin = "foil" }]

[parameters]
span = { low = 1, high = 10, log = true, unit = "m" }
ribs = { type = "int", low = 2, high = 8, step = 2 }
skin = { choices = ["foil", "carbon"] }
plies = { type = "int", low = 1, high = 4, when = { skin = ["carbon"] } }

[objectives]
range = "max"

[llm]
model = "local"
base_url = "http://127.0.0.1:8080/v1"
max_tokens = 5000
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(text):
    Path("study.toml").write_bytes(text.encode())
    return "study.toml"


def test_every_part_reaches_the_study():
    assert StudyFile.read(written(FULL)).llm == gasbfo.LLM(
        "local", base_url="http://127.0.0.1:8080/v1", max_tokens=5000
    )
    with open_study("study.toml") as study:
        assert (study.budget, study.seed, study.description, study.path.name) == (12, 3, "A wing", "study.db")
        assert study.space.parameters["span"] == gasbfo.Float(1, 10, log=True, unit="m")
        assert (study.goals.objectives, study.goals.constraints) == ({"range": "max"}, ("lift >= 0.4",))
        first, *rest = (study.ask().params for _ in range(10))
    assert first == {"span": 2.5, "ribs": 4, "skin": "foil"}
    assert all(p["span"] + p["ribs"] <= 12 and ("plies" in p) == (p["skin"] == "carbon") for p in rest)


def test_a_file_as_windows_saves_it_and_people_type_it():
    text = "\ufeff" + FULL.replace("budget", "Budget").replace("[parameters]", "[PARAMETERS]").replace("\n", "\r\n")
    assert StudyFile.read(written(text)) == StudyFile.read(written(FULL))


def test_opening_a_study_file_imports_no_scipy():
    code = (
        "import sys; from gasbfo.cli.study_file import open_study as o; o('study.toml'); print('scipy' in sys.modules)"
    )
    written(FULL)
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("budgte = 5\n" + X, "unknown key budgte: did you mean 'budget'?"),
        ('budget = "5"\n' + X, "budget must be a whole number, not text"),
        ("budget = 5\nBudget = 6\n" + X, "budget is given twice"),
        ("budget = \n", "line 1"),
        ("budget =\u00a05\n", "no-break space"),
        ("budget = 5", "no [parameters]"),
        (X + "budget = 5", "belongs at the top"),
        ("workers = 2\n" + X, "belongs under [run]"),
        (X + '[run]\ncommand = "true"', "budget is missing"),
        (X + "y = [0, 1]", "parameter y must be a table"),
        (X + "y = { low = 0, hihg = 1 }", "parameters.y.hihg: did you mean 'high'?"),
        (X + "y = { low = 0 }", "parameter y: high is missing"),
        (X + 'y = { type = "integer", low = 0, high = 3 }', "did you mean 'int'?"),
        (X + "y = { choices = [1, 2], log = true }", "takes no log"),
        (RUN + 'command = "true"\n[parameters.y]\nlow = 2\nhigh = 1', "y"),
        (X + '[llm]\nmodel = "a:b"\nmax_costs = 1', "did you mean 'max_cost'?"),
        (RUN, "either a command or a function"),
        (RUN + 'comand = "true"', "did you mean 'command'?"),
        (RUN + 'command = "true"\ntimeout = 0', "timeout must be a positive"),
        (RUN + 'command = "no-such-solver {{x}}"', "no-such-solver, is neither on the PATH"),
        (RUN + 'command = "echo {{X}}"', "{{X}}, which is not a parameter: did you mean 'x'?"),
        (RUN + 'command = "echo {{x}} | tee log"', "shell = true"),
        (RUN + 'command = "true"\ntemplates = ["deck.in"]', "deck.in, which is not in"),
        (RUN + 'command = "true"\nresults = "../shared.json"', "inside the evaluation's own directory"),
        (RUN + 'command = "true"\npatterns.drag = "Cd = .*"', "pattern for drag needs one group"),
        (RUN + 'command = "true"\npatterns.drag = "(\\S+)"', "single quotes"),
        (RUN + 'function = "math"', "module:function"),
        (RUN + 'function = "math:nothing"', "math:nothing cannot be loaded"),
        (RUN + 'function = "math:sqrt"\nretries = 1', "applies to a command"),
    ],
)
def test_a_mistake_is_one_line_that_names_it_and_nothing_runs(text, message, capsys, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert main(["run", written(text)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(Path().glob("study-runs/*"))


def test_a_missing_file_is_named(capsys):
    assert main(["run"]) == 1
    assert "study.toml: No such file" in capsys.readouterr().err


VOLUMES = '[parameters]\nvolume = { choices = [5, 10], unit = "mL", note = "the vial" }\n'


def test_a_models_effort_and_settings_reach_it_and_not_the_store():
    with MockProvider(lambda call: advice({"x": 0.5})) as mock:
        table = f'[llm]\nmodel = "m"\nbase_url = "{mock.url}"\neffort = "low"\n'
        settings = '[llm.settings]\nseed = 7\nextra_headers = { X-Key = "in-the-file-only" }\n'
        with StudyFile.read(written(X + table + settings)).study(consult=True) as study:
            study.ask()
    (call,) = mock.calls
    assert (call.body["reasoning_effort"], call.body["seed"], call.headers["x-key"]) == ("low", 7, "in-the-file-only")
    assert "temperature" not in call.body
    assert b"in-the-file-only" not in Path("study.db").read_bytes()


def test_a_choice_keeps_its_unit_and_the_model_is_told_it():
    with open_study(written(VOLUMES)) as study:
        assert study.space.parameters["volume"] == gasbfo.Choice((5, 10), unit="mL", note="the vial")
        assert 'volume: one of "5", "10" mL. the vial' in study.prompt()
    with pytest.raises(ValueError, match="has unit 'mL', not 'L'"):
        open_study(written(VOLUMES.replace("mL", "L")))


def test_a_study_that_stored_a_choices_unit_in_its_note_resumes_and_takes_the_unit_on():
    with gasbfo.Study({"volume": gasbfo.Choice([5, 10], note="the vial (in mL)")}, storage="study.db") as study:
        study.tell(study.ask(), 1.0)
    with closing(sqlite3.connect("study.db")) as file, file:
        assert file.execute("""UPDATE definition SET record = replace(record, '"unit":"",', '')""").rowcount
    open_study(written(VOLUMES)).close()
    with gasbfo.Study.open("study.db") as study:
        assert study.space.parameters["volume"] == gasbfo.Choice((5, 10), unit="mL", note="the vial")
        assert len(study.trials) == 1
