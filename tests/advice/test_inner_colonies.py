"""What the colonies that advice starts leave in the audit log."""

import numpy as np
from colony_runs import archive, bowl

from gasbfo import Guess, Study
from gasbfo.advice.progress import Progress
from gasbfo.colony.loop import Colony
from gasbfo.colony.settings import PAPER
from gasbfo.space.box import Box
from gasbfo.surrogate import fitter


def broken(*_):
    raise np.linalg.LinAlgError


def test_a_numerical_fault_in_a_focused_search_is_counted(monkeypatch, tmp_path):
    guess = Guess([0.4, 0.5, 0.2], 0.8)
    study = Study([(-5, 5)] * 3, budget=50, seed=0, strategy={"design": 10}, guesses=guess, storage=tmp_path / "s.db")
    for _ in range(16):
        trial = study.ask()
        study.tell(trial, bowl(trial.params))
    assert study.events("focus")
    monkeypatch.setattr(fitter, "fitted", broken)
    assert study.ask().source == "guess"  # the inner colony's well-spread point
    assert Study.open(tmp_path / "s.db").result().guards["numerical fault"] == 1


def test_an_inner_colony_hands_on_its_guards_but_not_its_field():
    box, x = Box.unit(2), np.random.default_rng(0).random((12, 2))
    known, outer = archive(x, [bowl(point) for point in x], 2), Colony(box, PAPER, 0)
    inner = Progress(outer, known, 12).inner(known, box)
    inner.colony.audit.record("field")
    inner.colony.audit.guard("stale reply", 2, checks=3)
    inner.propose(None)
    events = outer.audit.drain()
    assert {event.kind for event in events} == {"guard"}
    assert {"guard": "stale reply", "count": 2, "checks": 3} in [event.data for event in events]
