"""Named experiments: problems x methods x budgets x seeds, and the analyses that suit each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from gasbfo.bench.problems.catalogue import NAMED, REAL_TASKS
from gasbfo.bench.problems.functions import PAPER_FUNCTIONS
from gasbfo.colony.settings import ABLATIONS, DEFAULT_ABLATIONS

LOSS_RATES = (0, 0.2, 0.4, 0.6)
LATENCIES = (0, 2, 5)
STRESSED = ("gas-bfo", "gas-bfo-lossy", "bo-ei", "opro")


@dataclass(frozen=True)
class Experiment:
    about: str
    problems: Sequence[str]
    methods: Sequence[str]
    """The first is the subject, which the tables compare with the others."""
    budgets: Sequence[int]
    seeds: int = 3
    analyses: Sequence[str] = ("leads",)
    caps: Mapping[str, int] = frozendict()
    """The largest budget for a method that is too slow for them all, or whose peers get more than it does."""

    def small(self) -> Experiment:
        """A version that shows within seconds that the experiment runs. Its figures mean nothing."""
        budgets = (12, 24)[-len(self.budgets) :]
        caps = dict.fromkeys(self.caps, budgets[0])
        return replace(self, problems=self.problems[:1], budgets=budgets, seeds=min(self.seeds, 2), caps=caps)


def stressed(method: str, loss: float, latency: int) -> str:
    """The name of a method whose channel loses that share of its writes, and delays the others by so many ticks."""
    return f"{method}+dropout={loss}+latency={latency}" if loss or latency else method.removesuffix("-lossy")


def _coco(suite: str, d: int, *functions: int) -> tuple[str, ...]:
    return tuple(f"{suite}-f{function}-d{d}" for function in functions)


_OPTUNA = ("default", "optuna-gp", "tpe")
_PEERS = (*_OPTUNA, "cobyqa", "pybads", "lq-cma-es", "cma-es", "random")
_CONTINUOUS = (
    *("goldstein2", "pid3", "predator4", "shekel4", "decay5", "salomon6", "styblinski7", "feedback8", "peaks9"),
    *("griewank12", "bounded14", "powell16", "branin2-in-30", "chain50"),
)
_PAPER_PROBLEMS = (*PAPER_FUNCTIONS, "xgboost", "airfoil")
_PAPER_METHODS = (
    *("gas-bfo", "bo-ei", "bo-pi", "bo-ucb", "tpe", "smac", "cma-es", "random", "bfo", "bfo-gp"),
    *("opro", "funsearch", "eoh", "reevo"),
)
_TIERS = (150, 400, 900)

CHECKS = {
    "peers": Experiment(
        "continuous problems in 2 to 50 dimensions",
        _CONTINUOUS,
        _PEERS,
        (50, 150, 400),
        caps={"optuna-gp": 150},
    ),
    "halves": Experiment(
        "half the evaluations against the peers' whole budget",
        _CONTINUOUS,
        _PEERS,
        (75, 150, 200, 400),
        analyses=("halves",),
        caps={"optuna-gp": 150, "default": 200},
    ),
    "real": Experiment(
        "tuning scikit-learn and XGBoost models, by the evaluations saved",
        tuple(f"real-{name}" for name in REAL_TASKS),
        (*_OPTUNA, "random"),
        (15, 25, 50, 100),  # the last is for the peers, and can show a saving of 2 at our largest
        seeds=5,
        analyses=("savings",),
        caps={"default": 50},
    ),
    "standard": Experiment(
        "the paper's functions, and COCO's bbob in 5 and 10 dimensions",
        (*PAPER_FUNCTIONS, *_coco("bbob", 5, *range(1, 25)), *_coco("bbob", 10, *range(1, 25))),
        _PEERS,
        (50, 150, 400),
        caps={"optuna-gp": 150},
    ),
    "strains": Experiment(
        "the default strategy without each of its parts",
        (
            *("shekel4", "salomon6", "styblinski7", "feedback8", "peaks9", "griewank12", "powell16"),
            *("hartmann6", "michalewicz10", "ackley10", "levy10", *_coco("bbob", 5, 3, 7, 8, 13, 15, 17, 21, 22)),
            "bbob-f10-d10",
        ),
        ("default", *DEFAULT_ABLATIONS),
        (150,),
        seeds=4,
    ),
    "cpu": Experiment("the optimizer's own time", ("styblinski7", "griewank12"), _OPTUNA[:2], (150, 400), seeds=1),
    "mixed": Experiment(
        "integers and categories",
        (
            *_coco("mixint", 5, 2, 8, 13, 17, 21),
            *_coco("mixint", 10, 1, 7, 10, 15, 20),
            *("svr-diabetes", "knn-digits", "sgd-cancer"),
        ),
        (*_OPTUNA, "random"),
        (100,),
    ),
    "constrained": Experiment(
        "constraints on metrics, by the feasible gap",
        ("spring", "welded-beam", "pressure-vessel", *_coco("constrained", 5, 2, 14, 32), "constrained-f19-d10"),
        (*_OPTUNA, "cobyqa"),
        (100,),
    ),
    "noise": Experiment(
        "added noise at two levels, by the true gap at the recommendation",
        tuple(name for name in NAMED if "-noise-" in name),
        (*_OPTUNA, "pybads"),
        (100,),
    ),
    "failing": Experiment(
        "a third of the box fails, next to the optimum",
        ("failing-f8-d3", "failing-f21-d3", "failing-f1-d5", "failing-f14-d5"),
        (*_OPTUNA, "optuna-gp+penalty=true", "tpe+penalty=true"),
        (100,),
        analyses=("leads", "failures"),
    ),
    "conditional": Experiment(
        "choosing and tuning a scikit-learn model, by the loss",
        ("choose-diabetes", "choose-cancer", "choose-digits"),
        (*_OPTUNA, "random"),
        (100,),
    ),
    "objectives": Experiment(
        "two and three objectives, by the share of the best hypervolume that is missing",
        ("zdt1", "zdt2", "truss", "dtlz2", "bowls"),
        (*_OPTUNA, "random"),
        (100,),
    ),
    "fidelity": Experiment(
        "the airfoil with NeuralFoil's small network as a cheaper level, at equal cost",
        ("airfoil-levels",),
        ("with-fidelity", *_OPTUNA),
        (10, 20, 40),
        seeds=10,
        caps={"optuna-gp": 40},  # so that the small form stays short
    ),
    "parallel": Experiment(
        "8 workers on a simulated clock",
        tuple(PAPER_FUNCTIONS),
        ("default+workers=8", "default", "optuna-gp+workers=8"),
        (150, 300),
        seeds=1,
        analyses=("speedup", "leads"),
        caps={"default": 150, "optuna-gp+workers=8": 150},
    ),
    "model": Experiment(
        "your model (--llm) against the numeric condenser, on described problems",
        ("svr-diabetes", "knn-digits", "sgd-cancer", "airfoil", "xgboost"),
        ("unadvised", "advised"),
        (25, 50),
        analyses=("advice", "cost"),
    ),
    "advice": Experiment(
        "simulated advisers, which are scripts and no language models, against no advice",
        (*_coco("bbob", 5, *range(1, 25)), *_coco("bbob", 10, *range(1, 25))),
        ("unadvised", "simulated-right", "simulated-random", "simulated-wrong"),
        (50, 150),
        seeds=2,
        analyses=("advice",),
    ),
    "stuck": Experiment(
        "a simulated adviser that points to the best basin once the run has settled in one",
        (*_coco("bbob", 5, 21, 22), *_coco("bbob", 3, 21, 22)),
        ("unadvised", "simulated-late"),
        (150,),
        seeds=8,
        analyses=("rescues", "advice"),
    ),
}
PAPER = {
    "race": Experiment(
        "the paper's 14 methods on its 12 problems",
        _PAPER_PROBLEMS,
        _PAPER_METHODS,
        _TIERS,
        30,
        ("quality", "margins", "survival", "cost"),
    ),
    "race-today": Experiment(
        "the default strategy and today's peers on the paper's 12 problems",
        _PAPER_PROBLEMS,
        ("default", "gas-bfo", "bo-ei", "optuna-gp", "cobyqa", "pybads", "lq-cma-es"),
        _TIERS,
        30,
        ("leads", "survival"),
        caps={"optuna-gp": 400},
    ),
    "ablations": Experiment(
        "the paper's method without each part of its channel",
        ("hartmann6",),
        ("gas-bfo", *ABLATIONS),
        (400,),
        30,
        ("variants",),
    ),
    "cadence": Experiment(
        "iterations between condensations",
        ("hartmann6",),
        ("gas-bfo", "gas-bfo+cadence=5", "gas-bfo+cadence=20"),
        (400,),
        30,
        ("variants",),
    ),
    "swarm": Experiment(
        "the number of agents",
        ("hartmann6",),
        ("gas-bfo", "gas-bfo+agents=10", "gas-bfo+agents=20", "gas-bfo+agents=40"),
        _TIERS,
        30,
        ("variants",),
    ),
    "stress": Experiment(
        "bursts of lost writes, and late writes",
        ("hartmann6",),
        tuple(dict.fromkeys(stressed(m, loss, late) for m in STRESSED for loss in LOSS_RATES for late in LATENCIES)),
        (400,),
        30,
        ("retention",),
    ),
}
EXPERIMENTS = CHECKS | PAPER
GROUPS = {"paper": tuple(PAPER), "all": tuple(EXPERIMENTS)}
