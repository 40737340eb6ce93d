import json
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from gasbfo import Study, __version__
from gasbfo.cli import main
from gasbfo.colony.settings import PRESETS

EXAMPLE = Path(__file__).parents[2] / "examples" / "spreadsheet"
TOML = """
budget = 6
seed = 0
objectives = { yield = "max" }
[parameters]
temp = { low = 20, high = 80 }
solvent = { choices = ["water", "DMF"] }
"""


@pytest.fixture
def gasbfo(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("study.toml").write_text(TOML)

    def run(line, code=0):
        assert main(line.split()) == code
        out, err = capsys.readouterr()
        return err if code else json.loads(out) if "--json" in line else out

    return run


def test_ask_tell_status(gasbfo):
    asked = gasbfo("ask study.toml -n 3 --fixed solvent=dmf --json")
    assert [(each["trial"], each["params"]["solvent"]) for each in asked] == [(0, "DMF"), (1, "DMF"), (2, "DMF")]
    assert "the best so far" in gasbfo("tell study.toml 0 -1e-3 --error 0.1")
    gasbfo("tell study.db 1 failed --message spilled")
    gasbfo("tell study.db new yield=4,5 purity=2 --params temp=50 solvent=water")
    status = gasbfo("status study.db --json")
    assert status["counts"] == {"complete": 2, "pruned": 0, "failed": 1, "pending": 1, "dropped": 0}
    assert (status["best"]["value"], status["best"]["params"]) == (4.5, {"temp": 50, "solvent": "water"})
    assert status["pending"] == asked[2:]
    assert all(text in gasbfo("status study.toml") for text in ("3 of 6", "temp=50", "spilled", "pending: 2"))


def test_the_study_defaults_to_the_file_in_this_folder(gasbfo):
    gasbfo("ask -n 2")
    assert "yield=3" in gasbfo("tell study.toml 0 YIELD=3")
    assert gasbfo("status --json")["best"]["metrics"] == {"yield": 3}


def test_all_failures_are_dropped_at_once(gasbfo):
    gasbfo("ask -n 4")
    assert gasbfo("drop study.db failed") == "Dropped: none.\n"
    assert gasbfo("tell study.db 0 failed") == "Trial 0 failed.\n"
    gasbfo("tell study.db 2 failed")
    assert gasbfo("drop study.db failed 3") == "Dropped: 0, 2, 3.\n"
    assert gasbfo("correct study.db 2") == "Trial 2 failed.\n"
    assert "give one to bring it back" in gasbfo("correct study.db 3", code=1)
    assert "Say what to correct" in gasbfo("correct study.db 2", code=1)


@pytest.mark.parametrize(("arguments", "text"), [(["--version"], f"gasbfo {__version__}"), ([], "commands:")])
def test_version_and_help(capsys, arguments, text):
    with pytest.raises(SystemExit, match="0"):
        main(arguments)
    assert text in capsys.readouterr().out


def test_the_budget_cuts_a_batch_short_and_can_be_raised(gasbfo):
    assert len(gasbfo("ask study.toml -n 9").splitlines()) == 7
    assert "budget of 6" in gasbfo("ask study.db", code=1)
    gasbfo("change study.db --budget 7")
    assert gasbfo("ask study.db --json")[0]["trial"] == 6


def test_a_sheet_is_never_overwritten_and_a_refused_ask_costs_nothing(gasbfo):
    gasbfo("ask study.toml -n 2 -o batch.csv --decimal ,")
    text = Path("batch.csv").read_text("utf-8-sig")
    Path("batch.csv").write_text(text.replace(";;\n", ";7,5;\n", 1))
    for target in ("batch.csv", "nowhere/batch.csv", "study.db"):
        assert target.split("/")[0] in gasbfo(f"ask study.toml -o {target}", code=1)
    assert "1 new result, 1 still pending" in gasbfo("import study.toml batch.csv")
    assert gasbfo("import study.db batch.csv --json")["known"] == [0]
    assert [each["value"] for each in gasbfo("export study.db --json")] == [7.5, None]
    assert len(gasbfo("export study.db --pending").splitlines()) == 2


def test_correct_drop_and_change(gasbfo):
    gasbfo("ask study.toml -n 3")
    gasbfo("tell study.toml 0 450")
    assert "correct" in gasbfo("tell study.toml 0 45", code=1)
    assert gasbfo("correct study.toml 0 45 --json")["value"] == 45
    assert "no trial 8" in gasbfo("drop study.toml 1 8", code=1)
    gasbfo("drop study.toml 2")
    Path("study.toml").write_text(TOML.replace("80", "100") + "hours = { low = 1, high = 5 }\n")
    gasbfo("tell study.toml 1 50")  # a result is taken whatever was edited
    assert "gasbfo change" in gasbfo("ask study.toml", code=1)
    assert "--past hours=" in gasbfo("change study.toml", code=1)
    gasbfo("change study.toml --past hours=2")
    assert "hours" in gasbfo("ask study.toml --json")[0]["params"]
    assert [trial.state for trial in Study.open("study.db").trials] == ["complete", "complete", "dropped", "pending"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("status missing.db", "no study"),
        ("import results.csv study.toml", "results.csv names a table"),
        ("drop study.toml all", "'all'"),
        ("run other.toml", "gasbfo init"),
        ("tell study.toml 0", "Give the result"),
        ("tell study.toml zero 1", "'zero'"),
        ("tell study.toml 0 1,234", "1.234 or 1234"),
        ("tell study.toml 0 yeild=1", "yield"),
        ("tell study.toml 0 1 2", "NAME=VALUE"),
        ("tell study.toml new 1 --params temp=hot solvent=DMF", "'temp'"),
        ("ask study.toml --fixed tmp=30", "'tmp'"),
        ("ask study.toml -n 0", "-n"),
        ("import study.toml missing.csv", "missing.csv"),
    ],
)
def test_mistakes_get_one_line(gasbfo, line, cause):
    gasbfo("ask study.toml")
    error = gasbfo(line, code=1)
    assert cause in error and error.count("\n") == 1


def test_tell_and_status_load_nothing_heavy(gasbfo):
    Path("study.toml").write_text('constraints = ["temp * temp <= 4000"]' + TOML)
    gasbfo("ask study.toml")
    script = (
        "import sys; from gasbfo.cli import main\n"
        "assert main(['tell', 'study.toml', '0', '1']) == main(['status', 'study.toml']) == 0\n"
        "assert not sys.modules.keys() & {'scipy', 'pandas', 'openpyxl', 'pydantic_ai', 'matplotlib'}"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_spreadsheet_example(gasbfo):
    shutil.copy(EXAMPLE / "study.toml", "study.toml")
    runpy.run_path(str(EXAMPLE / "campaign.py"), run_name="__main__")
    result = Study.open("study.db").result()
    assert result.nfev == 24 and result.fun > 60


@pytest.mark.parametrize(("table", "preset"), [("design = 3", "default"), ('design = 3, preset = "paper"', "paper")])
def test_a_table_of_settings_varies_a_preset(gasbfo, table, preset):
    Path("study.toml").write_text(f"strategy = {{ {table} }}" + TOML)
    gasbfo("ask")
    assert Study.open("study.db").settings == replace(PRESETS[preset], design=3)
