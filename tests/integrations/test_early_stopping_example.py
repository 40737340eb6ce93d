import math
import pickle
import runpy

import pytest
from doc_blocks import ROOT

EXAMPLE = ROOT / "examples" / "early_stopping.py"


def test_it_races_four_methods(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", [EXAMPLE.name, "--seeds", "1", "--seconds", "0.2", "--epochs", "2"])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    *_, heading, ours, median, halving, hyperband = capsys.readouterr().out.splitlines()
    assert heading.split()[:2] == ["median", "trials"]
    assert [row[:24].strip() for row in (ours, median, halving, hyperband)] == [
        "gasbfo",
        "TPE, median",
        "TPE, successive halving",
        "TPE, Hyperband",
    ]


def test_only_full_trainings_count_and_the_best_has_its_checkpoint(tmp_path):
    example = runpy.run_path(str(EXAMPLE))
    trainer = example["Trainer"](8, 600, tmp_path)
    result = example["with_gasbfo"](trainer, seed=0, budget=3)
    assert trainer.losses == [trial.value for trial in result.trials if trial.state == "complete"]
    assert len(trainer.losses) < trainer.started == len(result.trials)
    with open(result.best.notes["checkpoint"], "rb") as file:
        network = pickle.load(file)
    assert network.alpha == pytest.approx(result.x["alpha"]) and result.fun < math.log(10)

    late = example["Trainer"](1, 0, tmp_path)
    late.train(result.x, report=None)
    assert late.losses == []
