"""Trends and regions to avoid, from the study file and from the command."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from gasbfo import Study
from gasbfo.cli import main

TOML = """
seed = 0
[parameters]
temp = { low = -40, high = 150, unit = "°C" }
solvent = { choices = ["THF", "C=O", "1,4-dioxane", "Pd.C", "-OMe", "a..b"] }
size = { choices = [0.5, 1, 2, 4] }
dry = { choices = [true, false] }
"""
TREND = '[[trends]]\nparameter = "temp"\nscores = { 40 = -1, 90 = 1 }\nimportance = 0.8\n'


@pytest.fixture
def gasbfo(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write("")

    def run(line, code=0):
        assert main(shlex.split(line)) == code
        printed = capsys.readouterr()
        return printed.err if code else json.loads(printed.out) if "--json" in line else printed.out

    return run


def write(tables):
    Path("study.toml").write_text(TOML + tables, encoding="utf-8")


def standing(gasbfo):
    gasbfo("ask")
    return [each for account in gasbfo("status --json")["advice"] for each in account["trends"]]


@pytest.mark.parametrize(
    ("name", "written", "scores"),
    [
        ("temp", '{ -20 = -1, "0.5" = 1, 1e2 = 0 }', [[-20, -1], [0.5, 1], [100, 0]]),
        ("temp", "{ 0.5 = 1, 0.05 = 0, -1.5 = -1 }", [[-1.5, -1], [0.05, 0], [0.5, 1]]),
        ("temp", '[[40, -1], ["90 °C", 1]]', [[40, -1], [90, 1]]),
        ("solvent", '{ thf = 1, Pd.C = -1, "C=O" = 0.5 }', [["THF", 1], ["Pd.C", -1], ["C=O", 0.5]]),
        ("size", "{ 0.5 = -1, 3 = 1 }", [[0.5, -1], [3, 1]]),
        ("dry", "{ true = 1, false = -1 }", [[True, 1], [False, -1]]),
        ("dry", "[[false, 1]]", [[False, 1]]),
    ],
)
def test_a_files_keys_are_read_as_the_parameters_values(gasbfo, name, written, scores):
    write(f'[[trends]]\nparameter = "{name}"\nscores = {written}\n')
    assert repr(standing(gasbfo)[0]["scores"]) == repr([[value, float(score)] for value, score in scores])


@pytest.mark.parametrize(
    ("in_file", "typed", "region"),
    [
        ('temp = [100, 150], solvent = "THF"', "solvent=THF temp=100..150", {"temp": [100, 150], "solvent": ["THF"]}),
        ('temp = "..-5.5"', "temp=-40..-5.5", {"temp": [-40, -5.5]}),
        ('temp = "100..150"', "temp=100..", {"temp": [100, 150]}),
        ('solvent = ["C=O", "1,4-dioxane"]', "solvent=1,4-dioxane solvent=C=O", {"solvent": ["C=O", "1,4-dioxane"]}),
        ('solvent = "a..b", dry = false', "solvent=a..b dry=no", {"solvent": ["a..b"], "dry": [False]}),
        ("size = [1, 2, 4]", "size=1..4", {"size": [1, 2, 4]}),
    ],
)
def test_the_file_and_the_command_spell_the_same_regions(gasbfo, in_file, typed, region):
    write(f"[[avoid]]\nregion = {{ {in_file} }}\n")
    assert standing(gasbfo)[0]["region"] == region
    assert gasbfo(f"avoid study.toml {typed} --importance 0 --json")["region"] == region
    assert not standing(gasbfo)


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        (TREND.replace("40 = -1", "0 = -1, 0.5 = 0"), 'in quotes, as in "0.5" = 1'),
        (TREND.replace("40", "cold"), "study.toml: trends: parameter 'temp': 'cold' is not a number"),
        (TREND.replace("40", '"1,000"'), "without a thousands separator"),
        (TREND.replace("40", '"90.0"'), "90 is scored twice"),
        (TREND.replace("-1", '"bad"'), "the score of 40 must be a number from -1 to 1"),
        (TREND.replace("{ 40 = -1, 90 = 1 }", "[-1, 1]"), "each with its score"),
        (TREND.replace("0.8", '"high"'), "trends.importance must be a number"),
        (TREND.replace('"temp"', '"tmp"'), "Did you mean 'temp'"),
        (TREND.replace('parameter = "temp"', ""), "missing key `parameter`"),
        (TREND.replace("trends", "trend"), "trends"),
        ("[trends]\ntemp = { 40 = 1 }", 'it belongs in parameter = "temp"'),
        ("[[avoid]]\ntemp = [1, 2]", "it belongs inside region = { temp = ... }"),
        (TREND + "[[avoid]]\nregion = { temp = 5 }", "Region to avoid 1: Parameter 'temp': give a range"),
    ],
)
def test_a_bad_table_is_named(gasbfo, tables, words):
    write(tables)
    assert words in gasbfo("ask", 1)
    assert not Path("study.db").exists()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("trend study.toml temp 40 90=1", "expected VALUE=SCORE"),
        ("trend study.toml temp 40=bad 90=1", "'bad' is not a number"),
        ("trend study.toml 40=-1 90=1", "'40=-1' is not among the parameters"),
        ("trend study.toml temp", "each with its score"),
        ("trend study.toml temp --importance 0", "Nothing to take back"),
        ("avoid study.toml temp", "Expected NAME=VALUE"),
        ("avoid study.toml temp=100", "LOW..HIGH"),
        ("avoid study.toml temp=100-150", "LOW..HIGH"),
        ("avoid study.toml temp=0...5", "two readings"),
        ("avoid study.toml temp=1..2 temp=5..6", "give the command again"),
        ("avoid study.toml solvent=THF,C=O", "solvent=A solvent=B"),
    ],
)
def test_a_bad_command_is_named(gasbfo, line, words):
    assert words in gasbfo(line, 1)


def test_the_command_takes_negative_values_and_any_label(gasbfo):
    noted = gasbfo("trend study.toml temp -20=-1 -.5=0 90=+1 --by Bo --importance 0.8 --note why --json")
    assert (noted["source"], noted["scores"]) == ("guess:Bo", [[-20, -1], [-0.5, 0], [90, 1]])
    assert "Noted as guess: a trend in solvent, with 2 scores" in gasbfo("trend study.db solvent -- C=O=1 -OMe=-1")
    assert standing(gasbfo)[1]["scores"] == [["C=O", 1], ["-OMe", -1]]


def test_an_edit_changes_a_trend_and_reopening_never_undoes_a_command(gasbfo):
    write(TREND)
    assert standing(gasbfo)[0]["importance"] == 0.8
    write(TREND.replace("0.8", "0.7"))
    gasbfo("trend study.toml temp 40=1 90=-1")
    assert standing(gasbfo)[0]["importance"] == 0.5
    write(TREND.replace("0.8", "0.6"))
    assert standing(gasbfo)[0]["importance"] == 0.6
    gasbfo("trend study.toml temp --importance 0")
    assert not standing(gasbfo)


def test_a_run_that_is_going_hears_the_command(gasbfo):
    script = "from gasbfo.cli import main\ndef f(p):\n    main(['avoid', 'study.toml', 'dry=no'])\n    return 1\n"
    Path("meddler.py").write_text(script)
    Path("study.toml").write_text(f'budget = 2\n{TOML}[run]\nfunction = "meddler:f"\n', encoding="utf-8")
    assert "avoid: dry = False: untested" in gasbfo("run")


def test_status_gives_verdicts_without_scipy(gasbfo):
    write(TREND)
    gasbfo("status")
    with Study.open("study.db") as study:
        for temp in range(0, 100, 10):
            study.tell({"temp": temp, "solvent": "THF", "size": 1, "dry": True}, -temp)
    code = "from gasbfo.cli import main; import sys; main(['avoid', 'study.toml', 'dry=no']); main(['status']); "
    done = subprocess.run([sys.executable, "-c", code + "sys.exit('scipy' in sys.modules)"], capture_output=True)
    assert (done.returncode, b"trend: temp: borne out" in done.stdout) == (0, True)


def test_the_starters_examples_are_valid(gasbfo):
    gasbfo("init new.toml")
    examples = r"(?m)^# (?=\[\[(trends|avoid)|parameter =|scores|importance|region)"
    Path("new.toml").write_text(re.sub(examples, "", Path("new.toml").read_text()))
    assert "1 trend and 1 region to avoid (2 untested)" in gasbfo("status new.toml")


def test_deleting_the_last_table_takes_it_back(gasbfo):
    write(TREND)
    assert standing(gasbfo)
    write("")
    assert not standing(gasbfo)
