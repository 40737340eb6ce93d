"""What holds for every strain."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import gasbfo
from gasbfo.colony import strains
from gasbfo.colony.settings import DEFAULT, STRAINS


def test_every_file_is_registered_and_only_the_register_names_it():
    folder = Path(strains.__file__).parent
    assert {path.stem for path in folder.glob("[a-z]*.py")} == set(STRAINS)
    quoted = re.compile(f'"({"|".join(STRAINS)})"')
    search = [path for part in ("colony", "advice", "surrogate") for path in (folder.parents[1] / part).rglob("*.py")]
    assert [path.name for path in search if quoted.search(path.read_text())] == ["settings.py"]


@pytest.mark.parametrize("name", STRAINS)
@pytest.mark.parametrize("objectives", [{"f": "min"}, {"f": "min", "g": "max"}])
def test_alone_it_keeps_to_a_mixed_space_under_noise_limits_failures_and_batches(name, objectives):
    space = {"a": (0, 1), "b": (0, 1), "kind": gasbfo.Choice(["x", "y"]), "n": gasbfo.Int(0, 5, when={"kind": "y"})}
    options = {"objectives": objectives, "constraints": ["a + b <= 1.2", "g >= 0.2"], "budget": 24, "seed": 0}
    study, rng = gasbfo.Study(space, strategy=replace(DEFAULT, strains=(name,)), **options), np.random.default_rng(0)
    for _ in range(8):
        for trial in [study.ask() for _ in range(3)]:
            p = trial.params
            assert p["a"] + p["b"] <= 1.2
            f = np.nan if p["b"] > 0.7 else p["a"] + p.get("n", 1) / 5 + rng.normal(0, 0.05)
            study.tell(trial, {"f": f, "g": p["a"] + p["b"] / 2}, error={"f": 0.05})
    result = study.result()
    assert "numerical fault" not in result.guards
    idle = name in ("calibrator", "probe", "front" if len(objectives) == 1 else "averager")
    assert (name in {trial.source for trial in result.trials}) != idle
