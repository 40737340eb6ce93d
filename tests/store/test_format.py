import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest

from gasbfo import Match, Study
from gasbfo.store.file import FORMAT

# Version 0.1.0 stored a preset by its name, and any other strategy with every field. This is its `Settings()`.
PAPER_FIELDS = json.loads("""{
    "strains": ["forager"], "design": 10, "agents": 30, "cadence": 10, "draws": 5, "memory": 500,
    "collective_memory": true, "condenser": "evidence", "anonymous": true, "attraction": 0.5, "guard": true,
    "min_agreement": 0.2, "min_tumble": 0.1, "max_tumble": 0.7, "first_step": 0.08, "last_step": 0.01,
    "health_decay": 0.9, "selection": 1.0, "dispersal": 0.25, "threshold": 0.01, "patience": 5, "dropout": 0.0,
    "latency": 0
}""")
DEFAULT_STRAINS = ["local", "coarse", "additive", "scout", "wide", "probe", "averager", "front"]
DEFAULT_FIELDS = PAPER_FIELDS | {"strains": DEFAULT_STRAINS, "draws": 1, "anonymous": False, "threshold": 0.0}


@pytest.fixture
def study(tmp_path):
    with Study.open(shutil.copy(Path(__file__).with_name("format_1.db"), tmp_path)) as study:
        yield study


def test_a_study_of_format_1_is_read(study):
    trials = study.trials
    assert (study.budget, study.seed, study.description, len(trials)) == (40, 7, "A fixture", 27)
    assert study.space.parameters["kind"].choices == (None, True, "dart", (1, 2), 250)
    assert (trials[0].params, trials[0].source) == ({"rate": 0.1, "depth": 3, "kind": (1, 2)}, "x0")
    assert [(t.number, t.message) for t in study.result().failures] == [(2, "out of memory"), (11, "out of memory")]
    assert (trials[3].state, trials[5].errors, trials[24].feasible) == ("dropped", {"score": 0.5}, False)
    assert (study.best.number, study.best.metrics) == (20, {"score": 19.5, "cost": 20})
    assert [trial.number for trial in study.pending] == [25, 26]
    assert study.events("corrected")[0].data["metrics"]["score"] == 20
    assert study.events("field")[0].data["source"] == "numeric"
    notes = {account.source: account.suggestions[0].note for account in study.result().advice}
    assert notes == {"model:adviser()": "the middle looks good", "guess:lab": "worked before"}
    assert study.result().condenser == "adviser()"


def test_a_study_of_format_1_goes_on(study):
    assert [study.ask().number, study.ask().number] == [26, 27]
    assert study.tell(25, {"score": 50, "cost": 0}) == study.best


@pytest.mark.parametrize("stored", ["paper", PAPER_FIELDS | {"design": 12}, DEFAULT_FIELDS | {"design": 12}])
def test_a_study_of_format_1_keeps_its_algorithm(stored, tmp_path):
    path = shutil.copy(Path(__file__).with_name("format_1.db"), tmp_path)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE definition SET record = json_set(record, '$.strategy', json(?))", [json.dumps(stored)])
    fields = PAPER_FIELDS if stored == "paper" else stored
    with Study.open(path) as study:
        assert asdict(study.settings).items() >= (fields | {"strains": tuple(fields["strains"])}).items()
        sources = {study.ask().source for _ in range(4)}
    assert sources & set(fields["strains"])
    assert ("forager" in sources) == (fields["strains"] == ["forager"])


def version(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def test_a_study_of_format_1_is_converted_by_its_first_change_and_stays_whole(study):
    trials, events, original = study.trials, study.events(), Path(__file__).with_name("format_1.db").read_bytes()
    study.result()
    Study(study.space.parameters, objectives={"score": "max"}, related=study.path).ask()
    assert study.path.read_bytes() == original
    study.change_space(related=[{"depth": depth, "score": depth} for depth in (1, 2, 3)])
    with Study.open(study.path) as converted:
        assert (version(study.path), converted.trials, converted.events()[:-1]) == (FORMAT, trials, events)
        assert converted.result().related[0].results == 3


def test_a_study_of_format_2_is_read_and_goes_on(tmp_path):
    with Study.open(shutil.copy(Path(__file__).with_name("format_2.db"), tmp_path)) as study:
        assert study.space.parameters["solvent"].descriptors.rows == ((10.2, None), (6.4, 1.0))
        assert (study.best.metrics["rate"], study.trials[1].waits_for) == (1.5, ("purity",))
        assert [(each.name, each.results) for each in study.result().related] == [("last year", 6)]
        assert sorted(trial.point["hours"] for trial in study.ask_batch(9)) == [4, 4, 8, 8]
        assert study.tell(1, {"purity": 91}) == study.best


def test_a_study_of_format_2_is_converted_by_its_first_change_and_stays_whole(tmp_path):
    path = shutil.copy(Path(__file__).with_name("format_2.db"), tmp_path)
    with Study.open(path) as study:
        trials = study.trials
        assert (study.curves(0), study.cost, version(path)) == ({}, 2, 2)
        study.note(1, vial="B7")
    with Study.open(path) as converted:
        assert (version(path), converted.trials[0], converted.curves(0)) == (FORMAT, trials[0], {})
        assert (converted.trials[1].metrics, converted.trials[1].notes) == (trials[1].metrics, {"vial": "B7"})
        assert converted.result().related[0].results == 6


def test_a_study_of_format_3_is_read_and_goes_on(tmp_path):
    with Study.open(shutil.copy(Path(__file__).with_name("format_3.db"), tmp_path)) as study:
        full, cheap, pruned, running = study.trials
        assert (study.definition.steps, study.space.fidelity.values, study.cost) == (4, ["coarse", "fine"], 1.75)
        assert (study.best, full.value, full.notes) == (full, 4.0, {"log": "run0/out.txt", "node": 7})
        assert (cheap.is_cheap, cheap.value, cheap.cost) == (True, 0.0, 0.25)
        assert (pruned.state, pruned.reports, pruned.cost) == ("pruned", {1: 90.0, 2: 80.0}, 0.5)
        assert (running.state, running.reports) == ("pending", {1: 9.0})
        assert study.curves(full)["level"].tolist() == [1.0, 5.0, 4.0]
        assert study.tell(running, {"level": [1.5, 0, 3]}) == study.best
        study.change_space(objectives={"level": Match([1, 5, 4])})
        assert (study.best.number, study.best.value, study.ask().number) == (0, 0, 4)


def test_a_damaged_attachment_is_named(tmp_path):
    path = shutil.copy(Path(__file__).with_name("format_2.db"), tmp_path)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE attachments SET content = zeroblob(length(content))")
    with pytest.raises(OSError, match="is damaged"), Study.open(path) as study:
        study.ask()
