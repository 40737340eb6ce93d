"""Advice without a key: `gasbfo prompt` and `gasbfo reply`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from provider_mocks import advice

from gasbfo.cli import main

TOML = """
[parameters]
temp = { low = 20, high = 80 }
solvent = { choices = ["水", "DMF", "THF"], descriptors = "model" }
"""
ROWS = [{"label": label, "values": [value]} for label, value in [("水", 10.2), ("DMF", 6.4), ("THF", 4)]]
TABLE = {"parameter": "solvent", "properties": ["polarity"], "rows": ROWS}
REPLY = json.dumps(
    json.loads(advice({"temp": 65, "solvent": "水"}, {"temp": 99}, descriptors=[TABLE])), ensure_ascii=False
)


@pytest.fixture
def gasbfo(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("study.toml").write_text(TOML, encoding="utf-8")

    def run(line, code=0):
        assert main(line.split()) == code
        printed = capsys.readouterr()
        return printed.err if code else json.loads(printed.out) if "--json" in line else printed.out

    return run


def test_a_reply_in_a_file_is_tried_and_the_next_prompt_recalls_it(gasbfo):
    Path("reply.txt").write_text(gasbfo("prompt") + REPLY, encoding="utf-8-sig", newline="\r\n")
    assert gasbfo("reply study.toml reply.txt --by big").splitlines() == [
        "Taken from model:big: 1 point, model-labelled descriptors of solvent.",
        "Left out point 2: temp must be a number from 20.0 to 80.0, not 99.",
    ]
    assert gasbfo("reply study.db reply.txt --by big --json")["repeated"] == 2
    (trial,) = gasbfo("ask --json")
    assert (trial["source"], trial["params"]) == ("model:big", {"temp": 65, "solvent": "水"})
    gasbfo("tell study.toml 0 7")
    gasbfo("change")
    assert "0,65,水 -> 7 (your advice)" in gasbfo("prompt")
    assert "your advice" not in gasbfo("prompt --by other")
    assert "solvent: model-labelled (model:big); polarity" in gasbfo("status")
    assert gasbfo("status --json")["descriptors"]["solvent"]["labelled_by"] == "model:big"


def test_a_reply_can_be_piped_into_a_new_study_without_scipy(gasbfo):
    code = "from gasbfo.cli import main; import sys; sys.exit(main(['reply', 'study.toml']) or 'scipy' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], input=REPLY.encode(), capture_output=True, check=True)
    assert done.stdout.startswith(b"Taken from model:chat: 1 point")


def test_a_file_that_cannot_be_read_is_named(gasbfo):
    Path("wide.txt").write_text(REPLY, encoding="utf-16")
    assert "wide.txt is not UTF-8" in gasbfo("reply study.toml wide.txt", 1)
    assert "gone.txt" in gasbfo("reply study.toml gone.txt", 1)
