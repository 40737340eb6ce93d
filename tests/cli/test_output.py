"""Commands whose output meets a full disk or a narrow encoding."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from gasbfo import Study

TOML = """
seed = 0
[parameters]
T = { low = 20, high = 80, unit = "°C" }
"Lösung" = { choices = ["水", "éther"] }
"""
LOCALES = [
    {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
    {"PYTHONIOENCODING": "ascii"},
    {"PYTHONIOENCODING": "cp1252"},
]
# Once the study has been read and asked, no file may grow beyond 20 bytes until its draft is dealt with.
FULL_DISK = """
import contextlib, resource, sys
from gasbfo import files

@contextlib.contextmanager
def on_a_full_disk(path, whole_file=files.whole_file):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        with whole_file(path) as draft:
            yield draft
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

files.whole_file = on_a_full_disk
from gasbfo.cli import main
sys.exit(main())
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("study.toml").write_text(TOML)


def gasbfo(line, *, code=0, start=("-m", "gasbfo"), stdout=subprocess.PIPE, **variables):
    command = [sys.executable, *start, *line.split()]
    done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, env=os.environ | variables, encoding="utf-8")
    assert done.returncode == code and "Traceback" not in done.stderr and "ignored" not in done.stderr, done.stderr
    return done.stderr if code else done.stdout


@pytest.mark.parametrize("locale", LOCALES)
def test_every_command_speaks_utf8_whatever_the_locale(locale):
    batch = gasbfo("ask --fixed Lösung=水", **locale)
    assert "T [°C]" in batch and "水" in batch
    Path("batch.csv").write_text(batch.replace(",,\n", ",5,\n"))
    assert "1 new result" in gasbfo("import study.toml batch.csv", **locale)
    gasbfo("tell study.toml new 6 --params T=30°C Lösung=éther --message trüb", **locale)
    assert "trüb" in gasbfo("export", **locale)
    assert "水" in gasbfo("status", **locale) and "°C" in gasbfo("prompt", **locale)
    assert "水" in gasbfo("ask --fixed Lösung=oil", code=1, **locale)


@pytest.mark.needs(module="resource")
@pytest.mark.parametrize("line", ["export -o out.csv", "export -o out.xlsx", "init out.toml"])
def test_a_file_is_whole_or_absent_on_a_full_disk(line):
    gasbfo("status")
    before = set(os.listdir())
    assert f"{line.split()[-1]}: File too large" in gasbfo(line, code=1, start=("-c", FULL_DISK))
    assert set(os.listdir()) == before


@pytest.mark.needs(module="resource")
def test_trials_whose_sheet_cannot_be_written_are_asked_again():
    assert "not handed over: 0, 1" in gasbfo("ask -n 2 -o batch.csv", code=1, start=("-c", FULL_DISK))
    assert [each["trial"] for each in json.loads(gasbfo("ask -n 3 --json"))] == [0, 1, 2]


def test_trials_that_cannot_be_printed_are_asked_again():
    reader, writer = os.pipe()
    os.close(reader)
    assert "not handed over: 0, 1" in gasbfo("ask -n 2", code=141, stdout=writer)
    gasbfo("ask -n 2 -o batch.csv --json", code=141, stdout=writer)  # these were handed over, in the file
    os.close(writer)
    assert len(Study.open("study.db").trials) == 2
    assert json.loads(gasbfo("ask --json"))[0]["trial"] == 2


def test_init_keeps_an_existing_file():
    assert "exists" in gasbfo("init", code=1)
    assert Path("study.toml").read_text() == TOML


def test_a_study_file_that_was_pasted_with_its_fence_says_so():
    Path("study.toml").write_text(f"```toml{TOML}```\n")
    assert "```" in gasbfo("status", code=1)
