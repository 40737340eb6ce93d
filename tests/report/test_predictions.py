"""The report's check of the model against results that it has not seen."""

import numpy as np
import pytest

from gasbfo.report import Report
from gasbfo.report.facts import Facts
from gasbfo.report.sections.predictions import section

SQUARE = [(0, 1)] * 2


def test_predicted_is_drawn_against_measured_in_the_users_sign(told):
    study = told(lambda x: {"yield": 50 + 9 * x[0], "<b>": x[1]}, SQUARE, 20, objectives={"yield": "max", "<b>": "min"})
    found = section(Facts(study))
    assert found.answer.startswith("For yield, yes, well (R² = 1.00); 20 of 20 results (100%) lie in their 95%")
    measured, predicted = found.blocks[0].draw().axes[0].lines[1].get_data()
    assert sorted(measured) == pytest.approx(sorted(trial.metrics["yield"] for trial in study.trials))
    assert predicted == pytest.approx(measured, abs=0.05)


def test_noise_is_said_to_be_unpredictable_and_its_intervals_still_hold(told):
    rng = np.random.default_rng(0)
    facts = Facts(told(lambda x: rng.normal(), SQUARE, 60))
    assert section(facts).answer.startswith("No: the model predicts nothing yet")
    assert facts.models[0].covered.mean() >= 0.9


def test_a_limited_metric_is_checked_too(told):
    study = told(lambda x: {"value": 1.0, "heat": x[0]}, SQUARE, 12, constraints=["heat < 0.5"])
    answer = Report(study).answers["Can results be predicted?"]
    assert answer.startswith("For value, there is nothing to predict so far: all results are equal. For heat, yes")


def test_a_few_results_are_too_few(told):
    assert section(Facts(told(sum, SQUARE, 7))).answer.startswith("It is too early to say")
