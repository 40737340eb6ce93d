"""What the results say of trends and regions to avoid, and how the printed result tells it."""

import numpy as np
import pytest
from msgspec.structs import replace

from gasbfo import Avoid, Choice, Float, Study, Trend
from gasbfo.advice.suggestions import checked
from gasbfo.advice.verdicts import judged
from gasbfo.space.space import Space
from gasbfo.surrogate.archive import Archive

SPACE = {"a": Float(0, 1), "b": Float(0, 1), "idle": Float(0, 1)}
UP, DOWN = {0: -1, 1: 1}, {0: 1, 1: -1}


def told(objective, said, count=40, space=SPACE, **options):
    """A study of random points. An objective of None is a failure."""
    study = Study(space, seed=0, guesses=said, **options)
    for u in study.space.box().sample(count, np.random.default_rng(0)):
        point = study.space.decode(u)
        value = objective(point)
        study.fail(point, "no") if value is None else study.tell(point, value)
    return study


def standing(study):
    return [each for account in study.result(estimate=False).advice for each in account.trends]


def verdicts(*arguments, **options):
    return [each.verdict for each in standing(told(*arguments, **options))]


def judge(space, said, x, y):
    n, space = len(x), Space(space)
    archive = Archive(x, y[:, None], np.zeros((n, 0)), np.full((n, 1), np.nan), np.arange(n), ("user",) * n, x[:0], ())
    return judged(space, [checked(space, each) for each in said], archive)


@pytest.mark.parametrize("direction", ["min", "max"])
def test_true_reversed_and_idle_trends_whatever_the_objectives_sign(direction):
    sign = 1 if direction == "max" else -1
    said = [Trend("a", {0: -1, 0.5: 0, 1: 1}), Trend("b", DOWN), Trend("idle", UP, 0.9)]
    a, b, idle = standing(told(lambda p: sign * (2 * p["a"] + p["b"]), said, objectives=direction))
    assert [a.verdict, b.verdict, idle.verdict] == ["borne out", "refuted", "refuted"]
    assert a.observed == pytest.approx([-1, 0, 1], abs=0.2)
    assert b.observed[0] < -0.3 and b.observed[1] > 0.3
    assert idle.observed == pytest.approx([0, 0], abs=0.1)


def test_a_parameter_said_to_matter_little_is_not_refuted_by_that():
    assert verdicts(lambda p: 2 * p["a"] + p["b"], Trend("idle", UP, 0.01)) == ["untested"]


@pytest.mark.parametrize(("objective", "count"), [(lambda p: p["a"], 0), (lambda p: p["a"], 5), (lambda p: 1, 20)])
def test_too_few_or_equal_results_test_nothing(objective, count):
    trend, region = standing(told(objective, [Trend("a", UP), Avoid({"a": (0, 0.5)})], count))
    assert (trend.verdict, trend.observed) == ("untested", [None, None])
    assert (region.verdict, region.observed) == ("untested", [None])


def test_a_search_that_settles_on_an_idle_value_bears_nothing_out():
    found = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = np.vstack([rng.random((12, 3)), [0.3, 0.6, 0.9] + 0.02 * rng.normal(size=(38, 3))])
        y = ((x[:, :2] - [0.3, 0.6]) ** 2).sum(1)
        assert np.corrcoef(x[:, 2], y)[0, 1] < 0
        found += [each.verdict for each in judge(SPACE, [Trend("idle", UP), Avoid({"idle": (0, 0.5)})], x, y)]
    assert found.count("borne out") <= 2


def test_noise_seldom_bears_a_trend_out():
    rng, said = np.random.default_rng(0), [Trend(name, UP) for name in SPACE]
    found = [each.verdict for _ in range(60) for each in judge(SPACE, said, rng.random((25, 3)), rng.normal(size=25))]
    assert found.count("borne out") <= 0.06 * len(found)


def test_failures_and_broken_limits_bear_a_region_out():
    corner = Avoid({"a": (0.6, 1), "b": (0.5, 1)})
    good = Avoid({"idle": (0, 0.3)})

    def in_corner(p):
        return p["a"] > 0.6 and p["b"] > 0.5

    assert verdicts(lambda p: None if in_corner(p) else p["idle"], [corner, good]) == ["borne out", "refuted"]
    limited = lambda p: {"value": p["idle"] - in_corner(p), "heat": float(in_corner(p))}  # noqa: E731
    assert verdicts(limited, [corner, good], constraints=["heat <= 0.5"]) == ["borne out", "refuted"]


def test_untried_labels_and_ranges_have_no_observation():
    space = {"s": Choice(["x", "y", "z", "w"]), "a": Float(0, 1)}
    x = np.column_stack([np.tile([0.125, 0.375], 10), np.linspace(0, 0.5, 20)])
    said = [Trend("s", {"x": 1, "y": -1, "z": 1}), Trend("s", {"z": 1, "w": -1}), Avoid({"a": (0.8, 1)})]
    tried, untried, region, far = judge(space, [*said, Trend("a", {0: 1, 1: 0, 9: 0})], x, 3 * x[:, 0] + x[:, 1])
    assert (tried.verdict, tried.observed[2], far.observed[1:]) == ("borne out", None, [None, None])
    assert (untried.verdict, untried.observed, region.observed) == ("untested", [None, None], [None])


def test_one_result_in_a_region_decides_nothing():
    x = np.random.default_rng(0).random((30, 3)) * [0.8, 1, 1]
    x[0, 0] = 0.95
    (region,) = judge(SPACE, [Avoid({"a": (0.9, 1)})], x, x[:, 1] + 9 * (x[:, 0] > 0.9))
    assert region.verdict == "untested" and region.observed[0] < -0.5


def test_a_conditional_parameter_is_judged_where_it_exists():
    space = {"model": Choice(["tree", "knn"]), "k": Float(0, 1, when={"model": ["knn"]}), "a": Float(0, 1)}
    said = [Trend("k", DOWN), Trend("model", {"knn": 1})]
    assert verdicts(lambda p: p["a"] + (p["k"] + 1 if "k" in p else 0), said, space=space) == ["borne out", "refuted"]


def test_several_objectives_count_together_also_if_partly_measured():
    def measure(p):
        return {"cost": p["a"] + p["b"], "gain": None if p["idle"] < 0.2 else p["b"] - p["a"]}

    said = [Trend("a", DOWN), Trend("b", DOWN, 1), Trend("a", UP, by="Bo")]
    found = verdicts(measure, said, objectives={"cost": "min", "gain": "max"})
    assert found[::2] == ["borne out", "refuted"]
    assert found[1] != "refuted"


def test_an_opinion_that_no_longer_fits_is_untested():
    study = told(lambda p: p["a"] + p["b"], [Trend("a", DOWN), Trend("idle", UP), Avoid({"b": (0.9, 1)})])
    study.change_space({"a": Float(0, 0.8), "b": Float(0, 0.5), "idle": Float(2, 3)})
    assert [(each.verdict, None in each.observed) for each in standing(study)] == [
        ("borne out", True),
        ("untested", True),
        ("untested", True),
    ]


def test_a_rare_label_is_not_lost_among_many_results():
    space = {"s": Choice([f"m{i}" for i in range(1000)]), "a": Float(0, 1)}
    x = np.column_stack([np.full(10_000, 0.0005), np.random.default_rng(0).random(10_000)])
    x[5000:5003, 0] = 0.0075
    (trend,) = judge(space, [Trend("s", {"m7": 1, "m8": 1})], x, x[:, 1] - 2 * (x[:, 0] > 0.001))
    assert (trend.verdict, trend.observed[1]) == ("borne out", None)


def test_the_printed_result_sets_each_trend_beside_the_data():
    said = [Trend("a", {0: 1, 1: -1, 5: 0}, by="Bo"), Avoid({"a": (0, 0.3), "b": (0, 1)}, by="Bo")]
    result = told(lambda p: p["a"], said).result(estimate=False)
    assert result.summary()[-3:] == [
        ("advice", "guess:Bo: 1 trend and 1 region to avoid (1 borne out, 1 refuted)"),
        ("avoid", "a = 0 to 0.3, b = 0 to 1: refuted. Observed: 1"),
        ("trend", "a: borne out. Said (observed) 0: 1 (1), 1: -1 (-1), 5: 0 (no result)"),
    ]
    assert str(replace(result.advice[0], source="model:m")).endswith("1 refuted), model-labelled")
