import subprocess
import sys
from dataclasses import asdict, replace

import pytest

from gasbfo import Study
from gasbfo.colony.settings import ABLATIONS, PAPER, PRESETS, Settings, resolve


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
    assert resolve("default") == Settings() == resolve(Settings()) == resolve({})
    assert resolve("paper") == PAPER
    assert all(resolve(asdict(settings)) == settings for settings in PRESETS.values())


@pytest.mark.parametrize(
    ("strategy", "preset"),
    [
        (Settings(design=12), "default"),
        ({"design": 12}, "default"),
        (replace(PAPER, design=12), "paper"),
        ({"preset": "paper", "design": 12}, "paper"),
    ],
)
def test_a_change_varies_the_default_unless_the_paper_is_named(strategy, preset):
    settings = Study([(0, 1)], strategy=strategy).settings
    assert settings == replace(PRESETS[preset], design=12)
    assert ("forager" in settings.strains) == (preset == "paper")


def test_each_ablation_changes_one_field():
    paper = asdict(PRESETS["paper"]).items()
    assert [len(asdict(settings).items() - paper) for settings in ABLATIONS.values()] == [1] * 5


def test_settings_and_state_load_without_scipy():
    code = "import sys, gasbfo.colony.settings, gasbfo.colony.state; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
