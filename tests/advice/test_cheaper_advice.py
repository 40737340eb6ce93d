"""Advice where trials are pruned or run at cheaper levels."""

import pytest

from gasbfo import Fidelity, Float, Study
from gasbfo.advice.dialogue.named import NamedPoints
from gasbfo.advice.dialogue.reply import described_form
from gasbfo.advice.trust import FIRST
from gasbfo.pheromone.emission import Emission, Region

SQUARE = {"x": Float(0, 1), "y": Float(0, 1)}
SPACE = SQUARE | {"mesh": Fidelity({"coarse": 1, "fine": 8})}


@pytest.mark.parametrize("level", [{}, {"mesh": "coarse"}])
def test_a_guess_is_tried_once_and_in_full(level):
    study = Study(SPACE, guesses={"x": 0.25, "y": 0.75} | level, seed=0)
    first, second = study.ask(), study.ask()
    assert (first.source, first.point) == ("guess", {"x": 0.25, "y": 0.75, "mesh": "fine"})
    assert second.source != "guess"


def test_a_guess_must_name_more_than_the_level_and_meet_the_constraints_in_full():
    with pytest.raises(ValueError, match="names only the Fidelity"):
        Study(SPACE, guesses={"mesh": "fine"})
    with pytest.raises(ValueError, match="breaks the constraint"):
        Study(SPACE, constraints="x + y <= 1", guesses={"x": 0.9, "y": 0.9})


def test_a_pruned_trial_costs_its_source_as_a_loss_does():
    study = Study(SQUARE, steps=8, guesses={"x": 0.25}, seed=0)
    for _ in range(FIRST + 2):
        study.prune(study.tell(study.ask(full=True), 1.0, step=1))
    (account,) = study.result().advice
    assert [trial.source for trial in study.trials].count("guess") == FIRST
    assert (account.evaluations, account.wins, account.allowance) == (FIRST, 0, 0)


def test_the_prompt_keeps_cheap_and_pruned_trials_apart_from_results():
    study = Study(SPACE, steps=8)
    study.tell({"x": 0.1, "y": 0.1, "mesh": "fine"}, 5)
    study.tell({"x": 0.2, "y": 0.2, "mesh": "coarse"}, 1)
    study.prune(study.tell(study.begin({"x": 0.3, "y": 0.3, "mesh": "fine"}), 2, step=3))
    sections = dict(part.split("\n", 1) for part in f"\n{study.prompt()}".split("\n# ")[1:])
    lines = sections["Evidence"].splitlines()
    assert lines[:3] == ["1 of 1 results, best first:", "trial,x,y -> value", "0,0.1,0.1 -> 5"]
    assert "cheaper evaluation" in lines[3] and "stopped early at step 3" in lines[5]
    assert (lines[4], lines[6]) == ("1,0.2,0.2 -> 1", "2,0.3,0.3 -> 2")
    assert "mesh" not in sections["Parameters"] and "infeasible" not in sections["Evidence"]


def test_a_model_is_not_asked_for_the_level_and_cannot_set_it():
    study = Study(SPACE, llm=lambda digest: Emission((Region((0.5, 0.5, 0.0), 0.1, 1.0, ""),), ""))
    form = described_form(study.space)
    assert "mesh" not in repr(form[:2])
    for reply in ({"x": 0.5, "y": 0.5}, {"x": 0.5, "y": 0.5, "mesh": "coarse"}):
        assert NamedPoints(study.space).point(reply) == {"x": 0.5, "y": 0.5}
    assert study.ask().point == {"x": 0.5, "y": 0.5, "mesh": "fine"}
    assert study.result().advice[0].suggestions[0].values == {"x": 0.5, "y": 0.5}
