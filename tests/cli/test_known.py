import json
from pathlib import Path

import pytest

from gasbfo.cli import main
from gasbfo.study import attaching

TOML = """
seed = 0
objectives = { yield = "max" }
related = ["old/study.toml", "old.csv"]
candidates = "shelf.csv"
[parameters]
temp = { low = 20, high = 80 }
solvent = { choices = ["water", "DMF", "THF"], descriptors = "solvents.csv" }
"""
SHELF = [(temp, solvent) for temp in (30.0, 50.0, 70.0) for solvent in ("water", "DMF", "THF")]


@pytest.fixture
def gasbfo(tmp_path, monkeypatch, capsys):
    def run(line, code=0):
        assert main(line.split()) == code
        out, err = capsys.readouterr()
        return err if code else json.loads(out) if "--json" in line else out

    (home := tmp_path / "home" / "old").mkdir(parents=True)
    monkeypatch.chdir(home.parent)
    Path("study.toml").write_text(TOML)
    Path("solvents.csv").write_text("Solvent;polarity\nTHF;4,0\nwater;10,2\nDMF;6,4\n")
    Path("shelf.csv").write_text("id,temp,solvent\n" + "".join(f"x,{temp},{solvent}\n" for temp, solvent in SHELF))
    Path("old.csv").write_text("temp,solvent,yield\n30,water,5\n50,THF,40\n70,DMF,80\n")
    Path("old/study.toml").write_text('objectives = { y = "max" }\n[parameters]\ntemp = { low = 0, high = 99 }')
    for temp in (25, 45, 72):
        run(f"tell old/study.toml new {temp} --params temp={temp}")
    monkeypatch.chdir(tmp_path)
    return run


def points(asked):
    return [tuple(trial["params"].values()) for trial in asked]


def test_a_study_file_names_what_is_known_and_the_study_then_needs_none_of_it(gasbfo, monkeypatch):
    first = points(gasbfo("ask home/study.toml -n 3 --shared temp --json"))
    assert {temp for temp, _ in first} == {70.0}
    with monkeypatch.context() as patch:  # an unchanged table is not read again
        patch.setattr(attaching, "read_candidates", None)
        second = points(gasbfo("ask home/study.toml --json"))
    for file in ("solvents.csv", "shelf.csv", "old.csv", "old/study.toml", "old/study.db"):
        Path("home", file).unlink()
    assert sorted(first + second + points(gasbfo("ask home/study.toml -n 20 --json"))) == sorted(SHELF)
    assert "candidates have run out" in gasbfo("ask home/study.toml", code=1)
    related = gasbfo("status home/study.toml --json")["related"]
    assert [(each["name"], each["results"]) for each in related] == [("study.db", 3), ("old.csv", 3)]


def test_change_removes_what_the_file_no_longer_names(gasbfo):
    gasbfo("ask home/study.toml -n 9")
    kept = [line for line in TOML.splitlines() if not line.startswith(("related", "candidates"))]
    Path("home/study.toml").write_text("\n".join(kept))
    gasbfo("change home/study.toml")
    assert points(gasbfo("ask home/study.toml --json"))[0] not in SHELF
    assert gasbfo("status home/study.toml --json")["related"] == []


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("solvents.csv", "solvent,polarity\nTHF,4\nwater,10\n", "'DMF'"),
        ("shelf.csv", "temp,solvent\n30,water\n40,toluene\n", "row 3"),
        ("old.csv", "x,y\n1,2\n", "old.csv"),
    ],
)
def test_a_bad_table_is_refused_by_name_and_nothing_is_lost(gasbfo, file, text, cause):
    gasbfo("ask home/study.toml")
    Path("home", file).write_text(text)
    assert cause in gasbfo("ask home/study.toml", code=1)
    gasbfo("tell home/study.toml 0 55")
    assert points(gasbfo("ask home/study.db --json"))[0] in SHELF
