"""Methods by name.

`name+option=value` passes an option, as in `tpe+workers=8`; gasbfo's own methods also take the fields of Settings.
A stored name ends in `@model` if a model took part.
"""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib import import_module
from inspect import signature
from pkgutil import resolve_name
from typing import Any

from gasbfo.bench.names import find
from gasbfo.colony.settings import ABLATIONS, DEFAULT_ABLATIONS, Settings, resolve
from gasbfo.counts import check_count
from gasbfo.extras import needs_extra


@dataclass(frozen=True)
class Method:
    target: str
    """`module:function`. The function takes a Run, and any options as keywords."""
    about: str
    imports: tuple[str, ...] = ()
    """Loaded before the clock starts."""
    anytime: bool = False
    """It ignores its budget, so that the start of a long run is a short run."""
    options: frozendict[str, Any] = frozendict()
    tokens: Callable[[int], float] | None = None
    """For a method that can use a language model: roughly its tokens for each evaluation, given the dimension."""
    needs_model: bool = False
    extra: str = "bench"
    """The extra that installs `imports`."""

    def load(self) -> Callable[..., None]:
        with needs_extra(self.extra):
            for module in self.imports:
                import_module(module)
        function = resolve_name(self.target)
        try:
            signature(function).bind(None, **self.options)
        except TypeError as error:
            raise TypeError(f"{self.target} cannot be called with a Run and its options: {error}") from error
        return partial(function, **self.options)


def _method(target: str, about: str, *imports: str, **options: Any) -> Method:
    return Method(f"gasbfo.bench.methods.{target}", about, imports, True, frozendict(options))


def _colony(settings: Settings, about: str, tokens: Callable[[int], float] | None = None) -> Method:
    method = _method("ours:colony", about, "gasbfo.colony.loop", settings=settings)
    return replace(method, anytime=False, tokens=tokens)


def _own_design(about: str, tokens: Callable[[int], float] | None = None) -> Method:
    method = _colony(resolve("default"), f"the default strategy from its own initial design, {about}", tokens)
    return replace(method, options=method.options | {"shared_design": False})


def _simulated(adviser: str, about: str) -> Method:
    options = {"settings": resolve("default"), "adviser": adviser}
    about = f"the default strategy with a simulated adviser: {about}"
    return replace(_method("advisers:advised", about, "gasbfo.llm.provider", **options), anytime=False)


def _rival(target: str, about: str, tokens: Callable[[int], float]) -> Method:
    return replace(_method(target, about, "gasbfo.llm.provider"), anytime=False, tokens=tokens, needs_model=True)


def _condensing(d: int) -> float:
    """Five draws on a digest of about 100 rows, for every three evaluations or so."""
    return 5 / 3 * (1000 + 100 * (4 * d + 12))


METHODS = {
    "default": _colony(resolve("default"), "gasbfo's default strategy", lambda d: 100 + 25 * d),
    **{name: _colony(settings, "an ablation of default") for name, settings in DEFAULT_ABLATIONS.items()},
    "advised": _own_design("which the model seeds", lambda d: 100 + 25 * d),
    "unadvised": _own_design("never with a model"),
    "with-fidelity": replace(
        _method(
            "ours:colony",
            "the default strategy, with the problem's cheaper levels",
            "gasbfo.colony.loop",
            settings=resolve("default"),
            fidelity=True,
        ),
        anytime=False,
    ),
    "simulated-right": _simulated("right", "roughly right"),
    "simulated-random": _simulated("random", "random"),
    "simulated-wrong": _simulated("wrong", "confidently wrong"),
    "simulated-late": _simulated("late", "silent at first, then roughly right"),
    "gas-bfo": _colony(resolve("paper"), "the paper's algorithm", _condensing),
    **{
        name: _colony(settings, "an ablation of gas-bfo", _condensing if settings.condenser == "evidence" else None)
        for name, settings in ABLATIONS.items()
    },
    "gas-bfo-lossy": replace(
        _method("lossy:lossy_colony", "gas-bfo, whose GP loses observations under stress as rivals do"),
        anytime=False,
        tokens=_condensing,
    ),
    "bo-ei": _method("bayesian:optimise", "gasbfo's GP with expected improvement", acquisition="ei"),
    "bo-pi": _method("bayesian:optimise", "gasbfo's GP with probability of improvement", acquisition="pi"),
    "bo-ucb": _method("bayesian:optimise", "gasbfo's GP with mean - 2 sd", acquisition="ucb"),
    "bfo": replace(_method("passino:forage", "Passino's bacterial foraging, scaled to the budget"), anytime=False),
    "smac": _method("forest:smac", "SMAC3 with its random forest"),
    "opro": _rival("opro:opro", "a model proposes points", lambda d: 200 + 20 * (5 * d + 10)),
    "funsearch": _rival("funsearch:funsearch", "a model evolves programs on islands", lambda d: 300),
    "eoh": _rival("eoh:eoh", "a model evolves ideas and their programs", lambda d: 300),
    "reevo": _rival("reevo:reevo", "a model evolves programs and reflects on them", lambda d: 450),
    "optuna-gp": replace(
        _method("samplers:optuna_gp", "Optuna's GPSampler", "torch", "optuna._gp.optim_mixed", "scipy.stats"),
        extra="bench-torch",
    ),
    "tpe": _method("samplers:optuna_tpe", "Optuna's TPESampler"),
    "cobyqa": _method("local:cobyqa", "SciPy's COBYQA, restarted"),
    "pybads": _method("local:pybads", "PyBADS, restarted", "pybads"),
    "cma-es": _method("local:cma_es", "pycma's CMA-ES with a population of 10", "cma"),
    "lq-cma-es": _method("local:lq_cma_es", "pycma's CMA-ES on a linear-quadratic surrogate", "cma"),
    "random": _method("local:random_search", "uniform random search"),
}


def get_method(name: str) -> Method:
    base, *settings = name.partition("@")[0].split("+")
    method = find("method", base, METHODS)
    if not isinstance(method, Method):
        method = Method(base, "the user's own")
    options = dict(map(_option, settings))
    check_count("workers", options.get("workers"))
    if "settings" in method.options:
        shared = {"workers": options.pop("workers", 1)}
        options = shared | {"settings": resolve(asdict(method.options["settings"]) | options)}
    return replace(method, options=method.options | options)


def _option(setting: str) -> tuple[str, Any]:
    name, _, text = setting.partition("=")
    if not text:
        raise ValueError(f"A method's option is written name=value, not {setting!r}.")
    try:
        return name, json.loads(text)
    except ValueError:
        return name, text
