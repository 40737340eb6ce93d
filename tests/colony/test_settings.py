import subprocess
import sys
from dataclasses import asdict

import pytest

from gasbfo.colony.settings import ABLATIONS, PRESETS, Settings, resolve


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("agents", 1),
        ("agents", 2.5),
        ("cadence", True),
        ("dropout", 0.9),
        ("dropout", float("nan")),
        ("attraction", float("inf")),
        ("latency", -1),
        ("guard", "no"),
        ("condenser", "gpt"),
        ("strains", "forager"),
        ("strains", ()),
        ("min_tumble", 0.8),
        ("agnets", 3),
    ],
)
def test_a_bad_setting_is_refused_by_name(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        resolve({name: value})


def test_a_bad_strategy_is_refused():
    with pytest.raises(ValueError, match="default, paper"):
        resolve("best")
    with pytest.raises(TypeError, match="strategy"):
        resolve(3)


def test_names_tables_and_objects_resolve():
    assert resolve("paper") == Settings() == resolve(Settings()) == resolve({"strains": ["forager"]})
    assert all(resolve(asdict(settings)) == settings for settings in PRESETS.values())


def test_each_ablation_changes_one_field():
    paper = asdict(PRESETS["paper"]).items()
    assert [len(asdict(settings).items() - paper) for settings in ABLATIONS.values()] == [1] * 5


def test_settings_and_state_load_without_scipy():
    code = "import sys, gasbfo.colony.settings, gasbfo.colony.state; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
