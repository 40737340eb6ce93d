import shutil
from pathlib import Path

import pytest

from gasbfo import Study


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
