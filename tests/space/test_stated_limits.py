"""A limit holds or is refused, and no value that it leaves is lost."""

import ast
import itertools
import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint

import gasbfo
from gasbfo import Choice, Float, Int, Study
from gasbfo.space.expressions.expression import Expression
from gasbfo.space.expressions.spans import may_hold, widened
from gasbfo.space.goals import define
from gasbfo.space.space import Space

AWKWARD = ["feed-rate", "a/b", "T (°C)", "flow rate", "x[0]", "2x", "C++", "log(x)", "true", "item#2", "a\xa0b", "T≤"]


@pytest.mark.parametrize("name", AWKWARD)
def test_a_name_that_is_no_identifier_is_refused_by_name_and_holds_in_backticks(name):
    spec = {name: Int(0, 9), "x": Int(1, 2)}
    with pytest.raises(ValueError, match=re.escape(f"put the name {name!r} in backticks")):
        Study(spec, constraints=f"x + {name} <= 3")
    result = gasbfo.minimize(lambda p: -p[name], spec, budget=9, seed=0, constraints=f"x + `{name}` <= 3")
    assert (result.x[name], result.nfev) == (2, 5)


@pytest.mark.parametrize("name", ["lift-drag", "yield / cost", "pi"])
def test_so_is_an_objectives_name(name):
    with pytest.raises(ValueError, match=re.escape(f"put the name {name!r} in backticks")):
        Study({"x": (0, 1)}, objectives={name: "max"}, constraints=f"{name} <= 3 + x")
    study = Study({"x": (0, 1)}, objectives={name: "max"}, constraints=f"`{name}` <= 3 + x")
    assert [study.tell({"x": 0.5}, value).feasible for value in (3, 4)] == [True, False]


def test_arithmetic_labels_and_longer_names_are_not_taken_for_such_a_name():
    spec = {"a": (0, 1), "b": (0, 1), "a-b": (0, 1), "b2": (0, 1), "1": (0, 1), "kind": ["a-b", "≤5"]}
    Study(spec, constraints=["a - b <= 1", "a-b2 <= 1", "kind != 'a-b' or kind == '≤5'"])
    Study({"in": (0, 1), "True": (0, 1)}, constraints=LinearConstraint([1, 1], ub=1))


BRANCHED = {"on": [False, True], "k": Int(0, 3), "w": Int(0, 3, when={"on": True})}
LAPSES = [  # a rule, and the values of k that it leaves while w is inactive
    ("k <= 2 and w <= 1", {0, 1, 2}),
    ("w == 1 and k > 1", {2, 3}),
    ("1 <= k <= w", {1, 2, 3}),
    ("not (k > 2 or w > 1)", {0, 1, 2}),
    ("not (k > 2 and w > 1)", {0, 1, 2, 3}),
    ("not not (k < 1 and w < 1)", {0}),
    ("k == 0 or (k >= 3 and w != 1)", {0, 3}),
    ("k <= 2 or w <= 1", {0, 1, 2, 3}),
    ("on or (w in (1, 2) and not w and k != 2)", {0, 1, 3}),
    ("k not in (1, w)", {0, 2, 3}),
    ("not 2 <= k <= w", {0, 1, 2, 3}),
    ("(k > 0) + (k > 2) + (w < 3) <= 1", {0, 1, 2}),
    ("(w > 0) + (w > 1) == 1", {0, 1, 2, 3}),
]


@pytest.mark.parametrize(("text", "left"), LAPSES)
def test_only_the_part_that_reads_an_inactive_parameter_lapses(text, left):
    space = Space(BRANCHED, text)
    points = [space.decode(u) for u in space.box().grid()]
    assert {p["k"] for p in points if not p["on"]} == left
    assert {k for k in range(4) if not space.broken({"on": False, "k": k})} == left
    active = {(k, w) for k in range(4) for w in range(4) if eval(text, {"on": True, "k": k, "w": w})}
    assert {(p["k"], p["w"]) for p in points if p["on"]} == active


@pytest.mark.parametrize(("text", "left"), [row for row in LAPSES if "k" in row[0]])
def test_so_too_in_a_constraint_on_metrics(text, left):
    study = Study(BRANCHED, constraints=text.replace("k", "load"))
    assert {k for k in range(4) if study.tell({"on": False, "k": 0}, {"value": 1, "load": k}).feasible} == left


def tried(spec, constraints, budget=40):
    result = gasbfo.minimize(lambda p: p["x"] % 97, spec, budget=budget, seed=0, constraints=constraints)
    return sorted(tuple(trial.point.values()) for trial in result.trials), result


BIG = 2**60
PAIRS = [(x, 360 // x) for x in range(1, 361) if 360 % x == 0]


@pytest.mark.parametrize(
    ("axis", "constraint", "values"),
    [
        (Int(0, 200_000), "x in (1, 5, 9)", [1, 5, 9]),
        (Int(0, 200_000), lambda p: p["x"] in (1, 5, 9), [1, 5, 9]),
        (Int(-(10**30), 10**30), "x in (-1, 5, 9)", [-1, 5, 9]),
        (Int(1, 10**12, log=True), "x in (1, 5, 9)", [1, 5, 9]),
        (Int(1, 10**18, log=True), "10**17 < x <= 10**17 + 2", [10**17 + 1, 10**17 + 2]),
        (Int(0, 10**15), "x <= 3 or x == 10**15", [0, 1, 2, 3, 10**15]),
        (Int(0, 10**15), "x - 5 == 0", [5]),
        (Int(0, 10**7), "x % 3000017 == 4", [4, 3000021, 6000038, 9000055]),
        (Int(-(10**9), 10**9), "x**2 == 49", [-7, 7]),
        (Int(BIG, BIG + 5), "x % 2 == 1", [BIG + 1, BIG + 3, BIG + 5]),
        (Int(BIG, BIG + 5), f"x <= {BIG + 1}", [BIG, BIG + 1]),
        (Int(BIG, BIG + 2, log=True), (), [BIG, BIG + 1, BIG + 2]),
        (Float(0, 1000, step=0.001), "x in (0.003, 0.007, 999.999)", [0.003, 0.007, 999.999]),
        (Float(1e9, 1e9 + 2e-6, step=1e-6), (), [1e9, 1e9 + 1e-6, 1e9 + 2e-6]),
        (Float(-1, 1), "x in (-0.1, 0, 0.7)", [-0.1, 0.0, 0.7]),
        (Float(1e-6, 1, log=True), "x == 0.001 or x == 0.3", [0.001, 0.3]),
    ],
)
def test_every_value_that_a_constraint_leaves_is_tried_once(axis, constraint, values):
    points, result = tried({"x": axis}, constraint)
    assert points == [(value,) for value in values]
    assert "exhausted" in result.message and result.study.space.box().listed.complete


@pytest.mark.parametrize(
    ("high", "constraint", "pairs"),
    [
        (10**6, "x * y == 360", PAIRS),
        (10**14, "x + y <= 4", [(1, 1), (1, 2), (1, 3), (2, 1), (2, 2), (3, 1)]),
        (10**9, "x + y == 1000000000 and x - y == 2", [(500000001, 499999999)]),
        (10**5, "(x == 7 and y == 9) or (x == 70000 and y <= 2)", [(7, 9), (70000, 1), (70000, 2)]),
    ],
)
def test_so_is_every_rare_combination(high, constraint, pairs):
    points, result = tried({"x": Int(1, high), "y": Int(1, high)}, constraint)
    assert points == pairs and result.study.space.box().listed.complete


def test_rare_values_are_searched_beside_a_continuous_parameter_and_after_reopening(tmp_path):
    spec, path = {"x": Int(0, 200_000), "y": (0, 1)}, tmp_path / "study.db"
    with Study(spec, constraints="x in (1, 5, 9)", storage=path, seed=0) as study:
        assert not study.tell({"x": 6, "y": 0.3}, 1.0).feasible
    with Study.open(path) as study:
        for _ in range(25):
            trial = study.ask()
            study.tell(trial, abs(trial.point["x"] - 5) + (trial.point["y"] - 0.3) ** 2)
        assert study.best.point == {"x": 5, "y": pytest.approx(0.3, abs=0.02)}
        assert pickle.loads(pickle.dumps(study.space)).box().levels.tolist() == [3, 0]


@pytest.mark.parametrize(("high", "low", "width"), [(1, 0, 1e-12), (1e15, 5, 2)])
def test_a_sliver_of_a_continuous_range_is_searched_as_finely_as_a_whole_one(high, low, width):
    with Study({"x": (0, high)}, constraints=f"{low} <= x <= {low + width}", seed=0) as study:
        study.tell({"x": high / 2}, 1.0)
        for _ in range(20):
            trial = study.ask()
            study.tell(trial, ((trial.point["x"] - low) / width - 0.3) ** 2)
        assert study.best.value < 1e-4


def test_a_space_that_could_not_be_searched_in_full_is_not_called_complete():
    space = Space({"x": Int(0, 10**12)}, "sin(x) >= 0.99")
    assert len(space.box().listed.found) and not space.box().listed.complete


def terms():
    leaves = st.sampled_from(["a", "b", "0", "2", "-3", "0.5"])
    one = ["abs({})", "sqrt({})", "floor({})", "log({})", "-({})", "({} > 1)", "sin({})"]
    two = [f"({{}} {sign} {{}})" for sign in ("+", "-", "*", "/", "//", "%")] + ["(({}) ** {})", "min({}, {})"]
    return st.recursive(
        leaves, lambda inner: st.builds(str.format, st.sampled_from(one + two), inner, inner), max_leaves=5
    )


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(terms(), st.sampled_from(["<", "<=", "==", "!=", ">="]), terms(), st.booleans())
def test_no_range_with_a_feasible_point_is_ruled_out(left, sign, right, negated):
    expression = Expression(f"{'not ' * negated}{left} + 0 * a {sign} {right}", {})
    ranges = list(itertools.combinations_with_replacement(range(-3, 4), 2))
    a0, a1, b0, b1 = np.array([(*first, *second) for first in ranges for second in ranges]).T
    a, b = np.array(list(itertools.product(range(-3, 4), repeat=2))).T
    inside = (a0[:, None] <= a) & (a <= a1[:, None]) & (b0[:, None] <= b) & (b <= b1[:, None])
    feasible = (inside & expression.holds(0, {"a": a, "b": b})).any(axis=1)
    hopeful = may_hold(expression.parts, {"a": widened(a0, a1), "b": widened(b0, b1)})
    assert not (feasible & ~hopeful).any(), ast.unparse(expression.parts[0])


SHARES = dict.fromkeys("abc", Float(0, 100))


@pytest.mark.parametrize(
    ("values", "constraint", "counts"),
    [
        ((33.3, 33.3, 33.3), "a + b + c == 100", True),
        ((33.3, 33.3, 33.3), {"type": "eq", "fun": lambda p: sum(p.values()) - 100}, True),
        ((0.33, 0.33, 0.33), "a + b + c >= 1", True),
        ((16.7, 16.7, 66.7), "a + b + c <= 100", True),
        ((85.7, 9.52, 4.76), "a + b + c == 100", True),
        ((50, 25.5, 24.4), "a + b + c == 100", True),
        ((1.41, 1.41, 0), "a * b >= 2", True),
        ((33.2, 33.3, 33.3), "a + b + c == 100", False),
        ((50, 30, 19.6), "a + b + c == 100", False),
        ((33, 33, 33), "a + b + c == 100", False),
        ((0.3, 0.3, 0.3), "a + b + c == 1", False),
        ((4, 0, 0), "a <= 3", False),
        ((3.1, 0, 0), "a <= 3", False),
        ((1, 0.5, 0), "a <= 0.97", False),
        ((2.5, 0, 0), "a < 2.5", False),
        ((100 / 3, 100 / 3, 100 / 3 - 1e-3), "a + b + c == 100", False),
    ],
)
def test_measured_values_meet_a_constraint_within_their_own_rounding(values, constraint, counts):
    study = Study(SHARES, constraints=constraint)
    trial = study.tell(dict(zip("abc", values, strict=True)), 1.0)
    assert (trial.feasible, study.best is not None) == (counts, counts)


@pytest.mark.parametrize(
    ("constraint", "values", "counts"),
    [
        ("a + b + c == 100", (33.3, 33.3, 33.3), True),
        ("a + b + c == 0.9", (0.1 + 0.2, 0.1 + 0.2, 0.1 + 0.2), True),
        ("a + b + c == 100", (33.2, 33.3, 33.3), False),
        ("a + b + c == 100", (33, 33, 33), False),
        ("a + b + c >= 100", (33.3, 33.3, 33.3), False),
    ],
)
def test_so_do_metrics_meet_an_equality(constraint, values, counts):
    study = Study({"x": (0, 1)}, constraints=constraint)
    assert study.tell({"x": 0.5}, {"value": 1} | dict(zip("abc", values, strict=True))).feasible == counts


def test_imported_shares_can_be_the_best_but_are_never_asked_for(tmp_path):
    (tmp_path / "runs.csv").write_text("a,b,c,value\n33.3,33.3,33.3,1\n50,25,25,2\n")
    study = Study(SHARES, constraints="a + b + c == 100")
    study.import_table(tmp_path / "runs.csv")
    assert study.best.value == 1
    with pytest.raises(ValueError, match="breaks the constraint"):
        Study(SHARES, constraints="a + b + c == 100", x0=study.best.point)


def test_integers_and_choices_are_exact():
    space, _ = define({"n": Int(0, 10**9), "m": Int(0, 10**9)}, None, "n + m == 1000000000")
    assert space.broken({"n": 10**9 - 2, "m": 1}, measured=True)
    assert Space({"share": Choice([33.3, 33.4])}, "share * 3 >= 100").broken({"share": 33.3}, measured=True)
