"""An optimizer for expensive black-box functions. Start with `minimize` or `Study`."""

# Names load on first use, so that the command answers without importing SciPy.
lazy from gasbfo.advice.suggestions import Guess
lazy from gasbfo.advice.trends import Avoid, Trend
lazy from gasbfo.colony.settings import Settings
lazy from gasbfo.evaluate.context import Pruned, current_trial
lazy from gasbfo.evaluate.minimize import minimize
lazy from gasbfo.llm.model import LLM
lazy from gasbfo.pheromone.digest import Digest
lazy from gasbfo.pheromone.emission import Emission, Region
lazy from gasbfo.result import Result
lazy from gasbfo.space.fidelity import Fidelity
lazy from gasbfo.space.matches import Match
lazy from gasbfo.space.parameters import Choice, Float, Int
lazy from gasbfo.store.trial import Trial
lazy from gasbfo.study.study import Study, StudyFinished
lazy from gasbfo.surrogate.forecast import Forecast

__version__ = "0.1.0"
__all__ = [
    "LLM",
    "Avoid",
    "Choice",
    "Digest",
    "Emission",
    "Fidelity",
    "Float",
    "Forecast",
    "Guess",
    "Int",
    "Match",
    "Pruned",
    "Region",
    "Result",
    "Settings",
    "Study",
    "StudyFinished",
    "Trend",
    "Trial",
    "current_trial",
    "minimize",
]


def __dir__() -> list[str]:
    return __all__
