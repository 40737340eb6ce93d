"""Telling an outage from a failing region, by a control: a setting that is run again.

After an unlikely streak of failures, a setting that worked is run again. If it still works, the failures belong to
their settings. If several such controls fail, the fault lies elsewhere. The same test runs backwards when a study in
which nothing worked is resumed: if a setting that failed now works, the set-up was to blame.
"""

import math

from gasbfo.store.trial import CONTROL, Trial
from gasbfo.study.study import Study

NOTHING_WORKED = "nothing worked"  # the event of a run that ended so

# A streak calls for a control if the failure rate so far gives it less than this chance, so controls cost about a
# hundredth of the budget. The bounds keep two failures from being news, and a mostly failing box from hiding an outage.
_STREAK_CHANCE, _SHORTEST_STREAK, _LONGEST_STREAK = 0.01, 3, 12
# Controls must fail until that has less than this chance too, or an objective that fails at random would be stopped.
_CONTROLS_CHANCE, _FEWEST_CONTROLS, _MOST_CONTROLS = 0.05, 2, 6


class OutageTest:
    """Follows a study's results in the order in which they finished."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._worked: list[Trial] = []
        self._streak: list[Trial] = []  # the failures since the last result
        self._earlier_failures = 0
        self._failed_controls = 0
        self.error: str | None = None
        """What a control failed with, once the outage is certain."""
        for trial in sorted(study.trials, key=lambda trial: trial.order or 0):
            self._follow(trial)
        allows = study.definition.allows
        nothing_worked = study.events(NOTHING_WORKED) and not any(allows(trial.point) for trial in self._worked)
        self._doubted = list(self._streak) if nothing_worked else []

    @property
    def is_undecided(self) -> bool:
        """Whether new settings must wait for the control that is running."""
        return bool(self._failed_controls or self._doubted)

    def control(self) -> Trial | None:
        """The trial whose setting should run again now, if any."""
        if not self._doubted and not self._is_suspicious():
            return None
        candidates = self._doubted or reversed(self._worked)
        allows = self._study.definition.allows
        usable = [trial for trial in candidates if allows(trial.point)]
        if not usable:
            self._doubted = []
            return None
        return usable[self._failed_controls % len(usable)]

    def see(self, trial: Trial) -> None:
        """Take in a trial that this run finished. A control that failed comes as dropped."""
        if trial.source == CONTROL and self._doubted:
            if trial.state == "complete":
                self._study.runs.write_off(self._doubted, self._doubted[0].message)
                self._streak = []
            self._doubted = []
        elif trial.state == "dropped" and self._worked:
            self._failed_controls += 1
            if self._failed_controls >= self._length(_CONTROLS_CHANCE, _FEWEST_CONTROLS, _MOST_CONTROLS):
                self.error = self.error or trial.message
        self._follow(trial)

    def write_off(self) -> int:
        """Stop charging the failures that the outage caused, and count them."""
        lost = self._streak
        self._study.runs.write_off(lost, self.error or "")
        return len(lost)

    def _follow(self, trial: Trial) -> None:
        if trial.state == "failed" and trial.asked_at is not None:
            self._streak.append(trial)
        elif trial.state in ("complete", "pruned") and self.error is None:  # Later ones began before the outage.
            self._worked.append(trial)
            self._earlier_failures += len(self._streak)
            self._streak, self._failed_controls = [], 0

    def _is_suspicious(self) -> bool:
        if len(self._streak) < _SHORTEST_STREAK or not self._worked:
            return False
        budget = self._study.budget
        left = math.inf if budget is None else budget - self._study.spent
        is_unlikely = len(self._streak) >= self._length(_STREAK_CHANCE, _SHORTEST_STREAK, _LONGEST_STREAK)
        is_last_chance = 1 <= left < 2
        return left >= 1 and (is_unlikely or is_last_chance or self._failed_controls > 0)

    def _length(self, chance: float, least: int, most: int) -> int:
        """How many failures in a row have less than this chance, at the rate before the streak."""
        trials = self._earlier_failures + len(self._worked)
        failure_rate = (self._earlier_failures + 1) / (trials + 2)  # Laplace's rule
        return min(max(math.ceil(math.log(chance) / math.log(failure_rate)), least), most)
