"""Guesses from the study file and the command line, the prompt, and the accounts in `status`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from gasbfo.cli import main

TOML = """
description = "A Suzuki coupling"
seed = 0
objectives = { yield = "max" }
[parameters]
temp = { low = 20, high = 80, unit = "°C" }
solvent = { choices = ["water", "DMF"] }
[[guesses]]
values = { temp = 65, solvent = "DMF" }
confidence = 0.8
by = "Ana"
"""


@pytest.fixture
def gasbfo(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("study.toml").write_text(TOML)

    def run(line, code=0):
        assert main(line.split()) == code
        printed = capsys.readouterr()
        return printed.err if code else json.loads(printed.out) if "--json" in line else printed.out

    return run


def test_guesses_are_tried_and_status_tells_what_they_gained(gasbfo):
    first, *others = gasbfo("ask study.toml -n 4 --json")
    assert (first["source"], first["params"]) == ("guess:Ana", {"temp": 65, "solvent": "DMF"})
    for trial, value in zip([first, *others], [90, 10, 20, 30], strict=True):
        gasbfo(f"tell study.toml {trial['trial']} {value}")
    assert "guess:Bo: temp=35.5" in gasbfo("guess study.db temp=35.5 --confidence 0.2 --by Bo --note cheaper")
    text = gasbfo("status study.toml")
    assert "guess:Ana: 1 suggestion, 1 evaluation, 1 new best, gaining 60; allowance 4" in text
    assert "temp=35.5 (not tried) cheaper" in text
    assert gasbfo("ask study.toml --json")[0]["params"]["temp"] == pytest.approx(35.5)
    ana, bo = gasbfo("status study.toml --json")["advice"]
    assert (ana["gain"], ana["tokens"], bo["suggestions"][0]["trial"]) == (60, 0, 4)


def test_guess_and_status_need_no_scipy(gasbfo):
    code = "from gasbfo.cli import main; import sys; "
    code += (
        "sys.exit(main(['guess', 'study.toml', 'temp=30']) or main(['status', 'study.db']) or 'scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_prompt_can_be_read_without_a_key(gasbfo, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    Path("study.toml").write_text(TOML + '[llm]\nmodel = "openai:MODEL"\n')
    text = gasbfo("prompt study.toml")
    assert "A Suzuki coupling\nGoal: maximise yield." in text
    assert text == gasbfo("prompt study.db --json")["prompt"] + "\n"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("confidence = 0.8", "temp = 60", "it belongs inside values = { temp = ... }"),
        ("0.8", '"high"', "guesses.confidence must be a number"),
        ("0.8", "80", "from 0 to 1"),
        ("temp = 65", "temp = 95", "outside its bounds"),
    ],
)
def test_a_bad_guess_in_the_file_is_named(gasbfo, old, new, words):
    Path("study.toml").write_text(TOML.replace(old, new))
    assert words in gasbfo("ask study.toml", 1)
    assert not Path("study.db").exists()
