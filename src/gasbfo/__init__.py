"""An optimizer for expensive black-box functions. Start with `minimize` or `Study`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gasbfo.colony.settings import Settings
    from gasbfo.evaluate.context import current_trial
    from gasbfo.evaluate.minimize import minimize
    from gasbfo.pheromone.digest import Digest
    from gasbfo.pheromone.emission import Emission, Region
    from gasbfo.pheromone.llm import LLM
    from gasbfo.space.parameters import Choice, Float, Int
    from gasbfo.store.trial import Trial
    from gasbfo.study.advice import Guess
    from gasbfo.study.result import Result
    from gasbfo.study.study import Study, StudyFinished

__version__ = "0.1.0"
__all__ = [
    "LLM",
    "Choice",
    "Digest",
    "Emission",
    "Float",
    "Guess",
    "Int",
    "Region",
    "Result",
    "Settings",
    "Study",
    "StudyFinished",
    "Trial",
    "current_trial",
    "minimize",
]

# Names load on first use, so that the command answers without importing SciPy.
_HOMES = {
    "LLM": "pheromone.llm",
    "Choice": "space.parameters",
    "Digest": "pheromone.digest",
    "Emission": "pheromone.emission",
    "Float": "space.parameters",
    "Guess": "study.advice",
    "Int": "space.parameters",
    "Region": "pheromone.emission",
    "Result": "study.result",
    "Settings": "colony.settings",
    "Study": "study.study",
    "StudyFinished": "study.study",
    "Trial": "store.trial",
    "current_trial": "evaluate.context",
    "minimize": "evaluate.minimize",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gasbfo' has no attribute {name!r}")
    return getattr(import_module(f"gasbfo.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
