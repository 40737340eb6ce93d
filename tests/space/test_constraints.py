import math

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint, NonlinearConstraint, minimize

from gasbfo import Choice, Float, Int
from gasbfo.space.space import Space

MIXED = {"a": Int(0, 4), "b": Int(0, 4), "kind": ["x", "y", None], "on": [True, False]}


def allowed(space):
    return [space.decode(u) for u in space.box().grid()]


@pytest.mark.parametrize(
    ("text", "python"),
    [
        ("1 < a + b <= 3", lambda a, b, **_: 1 < a + b <= 3),
        ("a > b and b != 1", lambda a, b, **_: a > b and b != 1),
        ("a % 2 == 0 or not b >= 1", lambda a, b, **_: a % 2 == 0 or b < 1),
        ("-a**2 + 7 // 2 ≥ max(b, 1, a) / 2", lambda a, b, **_: -(a**2) + 3 >= max(b, 1, a) / 2),
        ("np.sqrt(a - 2) <= sin(pi / 2)", lambda a, **_: a in (2, 3)),
        ("kind != 'x' or a <= 1", lambda a, kind, **_: kind != "x" or a <= 1),
        ("kind in ['y', None] and b not in (1, 2)", lambda b, kind, **_: kind != "x" and b not in (1, 2)),
        ("not on or a == b", lambda a, b, on, **_: not on or a == b),
        ("not a < b", lambda a, b, **_: a >= b),
        ("on == True", lambda on, **_: on),
        ("(a > 0) + (b > 0) <= 1", lambda a, b, **_: not (a and b)),
    ],
)
def test_text_means_what_it_means_in_python(text, python):
    space = Space(MIXED, text)
    everything = allowed(Space(MIXED))
    assert allowed(space) == [point for point in everything if python(**point)]
    assert all(bool(space.broken(point)) != bool(python(**point)) for point in everything)


def test_names_need_not_be_identifiers():
    names = ["flow rate (l/s)", "lambda", "model.depth", "µ", "max", "pi"]
    space = Space({name: Int(0, 1) for name in names}, "`flow rate (l/s)` + lambda + model.depth + µ + max + pi >= 6")
    assert allowed(space) == [dict.fromkeys(names, 1)]
    assert allowed(Space([Int(0, 1)] * 2, "x[0] > x1")) == [{"x0": 1, "x1": 0}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a + b", "compares nothing"),
        ("a + b = 1", "=="),
        ("a ^ 2 <= 1", r"\*\*"),
        ("2a <= 1", "cannot be read"),
        ("", "cannot be read"),
        ("1 <= 2", "names no"),
        ("knid == 'x'", "Did you mean 'kind'"),
        ("kind == 'z'", "not among its choices"),
        ("kind * 2 <= 1", "not all numbers"),
        ("sqr(a) <= 1", "Did you mean 'sqrt'"),
        ("min(a) <= 1", "two or more"),
        ("print('hello') <= a", "may hold only"),
        ("[a for a in b] <= 1", "cannot be read|may hold only"),
        ("-" * 5000 + "a <= 1", "nested"),
        ("a + " * 20000 + "a <= 1", "50,000"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_text_is_refused_with_the_constraint_and_the_cause(text, cause):
    with pytest.raises(ValueError, match=f"Constraint .*({cause})"):
        Space(MIXED, [text])


def test_a_long_sum_and_a_huge_power_are_harmless():
    assert Space([(0, 1)] * 1000, " + ".join(f"x{i}" for i in range(1000)) + " <= 600").box().constrained
    assert len(allowed(Space({"a": Int(0, 4)}, "a <= 9**9**9**9"))) == 5


def test_decimal_steps_add_up_as_on_paper():
    space = Space({"a": Float(0, 1, step=0.1), "b": Float(0, 1, step=0.1)}, "a + b <= 0.3")
    assert len(allowed(space)) == 10


@pytest.mark.parametrize(
    "constraint",
    [
        "x0 + x1 <= 3",
        lambda x: x[0] + x[1] <= 3,
        lambda x: x[0] + x[1] - 3,
        lambda x: [x[0] + x[1] - 3, -1],
        lambda x: np.array([x[0] + x[1] <= 3, True]),
        {"type": "ineq", "fun": lambda x, most: most - x[0] - x[1], "args": (3,)},
        LinearConstraint([1, 1], ub=3),
        LinearConstraint(sparse.csr_array([[-1, -1], [1, 0]]), [-3, -np.inf], np.inf),
        NonlinearConstraint(lambda x: [x[0] + x[1], x[0]], [0, -np.inf], [3, 9]),
    ],
)
def test_every_form_of_a_constraint_allows_the_same_points(constraint):
    points = allowed(Space([Int(0, 4)] * 2, constraint))
    assert sorted(tuple(p.values()) for p in points) == [(a, b) for a in range(4) for b in range(4 - a)]


@pytest.mark.parametrize(
    ("constraint", "cause"),
    [
        (lambda p: None, "returned None"),
        (lambda p: p["c"] > 0, r"raised KeyError\('c'\)"),
        ({"type": "less", "fun": len}, "'eq' or 'ineq'"),
        (LinearConstraint([1, 1, 1], 0, 1), "one column for each"),
        (NonlinearConstraint(lambda p: [1, 2, 3], [0, 0], 1), "2 bounds for 3"),
        (7, "text, a function"),
    ],
)
def test_a_bad_constraint_is_refused_at_once(constraint, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        Space({"a": (0, 1), "b": (0, 1)}, [constraint])


@pytest.mark.parametrize("constraint", ["n + extra <= 1", lambda p: p["n"] + p["extra"] <= 1])
def test_a_constraint_on_an_inactive_parameter_does_not_apply(constraint):
    space = Space({"on": [False, True], "n": Int(0, 2), "extra": Int(1, 2, when={"on": True})}, constraint)
    assert allowed(space) == [*({"on": False, "n": n} for n in range(3)), {"on": True, "n": 0, "extra": 1}]


def test_functions_are_counted_in_storage_and_needed_to_ask():
    stored = Space.from_plain(Space({"a": (0, 1)}, ["a <= 0.6", lambda p: p["a"] >= 0.5]).to_plain())
    assert stored.to_plain()["functions"] == 1
    with pytest.raises(ValueError, match="cannot be stored"):
        stored.box()
    u = Space(stored, [lambda p: p["a"] >= 0.5]).box().sample(20, np.random.default_rng(0))
    assert ((u >= 0.5) & (u <= 0.6)).all()


def total(n):
    return " + ".join(f"x{i}" for i in range(n))


def only_on_the_grid(p):
    assert type(p["n"]) is int and 1 <= p["n"] <= 1000 and 0 <= p["x"] <= 1
    return p["n"] * (1 + p["x"]) - 5


HARD = {
    "mixture": ([(0, 1)] * 30, f"{total(30)} == 1", lambda x: abs(x.sum() - 1) < 1e-9),
    "mixture on logs": ([Float(1e-4, 1, log=True)] * 4, f"{total(4)} == 1", lambda x: abs(x.sum() - 1) < 1e-9),
    "mixture of integers": ([Int(0, 100)] * 6, f"{total(6)} == 100", lambda x: x.sum() == 100),
    "mixture of steps": ([Float(0, 1, step=0.01)] * 8, f"{total(8)} == 1", lambda x: abs(x.sum() - 1) < 1e-14),
    "steps and reals": ([Float(0, 1, step=0.1), (0, 1), (0, 1)], f"{total(3)} == 1", lambda x: abs(x.sum() - 1) < 1e-9),
    "two inequalities": ([(0, 1)] * 2, ["x0 + x1 <= 1", "x0 + x1 >= 1"], lambda x: abs(x.sum() - 1) < 1e-9),
    "tiny units": ([(0, 1e-18)] * 3, f"{total(3)} == 1e-18", lambda x: abs(x.sum() * 1e18 - 1) < 1e-9),
    "huge units": ([(0, 1e18)] * 3, f"{total(3)} <= 1e16", lambda x: x[0] + x[1] + x[2] <= 1e16),
    "ordered integers": ([Int(1, 50)] * 6, "x0 < x1 < x2 < x3 < x4 < x5", lambda x: (np.diff(x) > 0).all()),
    "tiny ball": ([(-5, 5)] * 10, lambda x: ((x - 1) ** 2).sum() - 1e-6, lambda x: ((x - 1) ** 2).sum() <= 1e-6),
    "sphere": ([(-2, 2)] * 4, {"type": "eq", "fun": lambda x: x @ x - 1}, lambda x: abs(x @ x - 1) < 1e-9),
    "yes or no": ([(0, 1)] * 3, lambda x: x.sum() <= 0.1, lambda x: x.sum() <= 0.1),
    "undefined": ([(-1, 1)] * 2, lambda x: math.log(x[0]) - x[1], lambda x: x[0] > 0 and math.log(x[0]) <= x[1]),
    "function of an integer": ({"n": Int(1, 1000), "x": (0, 1)}, only_on_the_grid, lambda p: only_on_the_grid(p) <= 0),
    "choice of numbers": ({"k": Choice([8, 64]), "x": (0, 1)}, "k * x == 16", lambda p: abs(p["x"] - 0.25) < 1e-9),
}


@pytest.mark.parametrize("name", HARD)
def test_samples_and_repairs_meet_the_constraint_as_the_objective_sees_it(name):
    spec, constraints, holds = HARD[name]
    space, rng = Space(spec, constraints), np.random.default_rng(0)
    box = space.box()
    sample = box.sample(40, rng)
    repaired = box.repair(sample[0] + 0.1 * rng.normal(size=(100, box.d)), anchor=sample[0])
    assert len(sample) == 40 and len(repaired) >= 20
    assert len(np.unique(sample, axis=0)) >= (1 if name == "choice of numbers" else 35)
    for u in np.vstack([sample, repaired]):
        point = space.decode(u)
        assert holds(np.array([*point.values()], dtype=float) if space.is_array else point)
        assert not space.broken(point)


def test_repair_finds_the_nearest_point_on_several_active_constraints():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(4, 6))
    constraint = LinearConstraint(matrix, ub=matrix @ np.full(6, 0.5))
    starts = 0.5 + 0.1 * rng.normal(size=(10, 6))
    for start, got in zip(starts, Space([(0, 1)] * 6, constraint).box().repair(starts), strict=True):
        nearest = minimize(lambda x, s=start: ((x - s) ** 2).sum(), start, constraints=constraint, tol=1e-14).x
        np.testing.assert_allclose(got, nearest, atol=1e-6)


@pytest.mark.parametrize("text", ["x0**2 + x1**2 <= 0.25", "x0**2 + x1**2 >= 0.25"])
def test_repair_lands_on_a_curved_boundary_from_either_side(text):
    box = Space([(0, 1)] * 2, text).box()
    u = 0.1 + 0.8 * np.random.default_rng(0).random((200, 2))
    fine, repaired = box.feasible(u), box.repair(u)
    np.testing.assert_array_equal(repaired[fine], u[fine])
    np.testing.assert_allclose(np.linalg.norm(repaired[~fine], axis=1), 0.5, atol=1e-7)


def test_a_yes_or_no_constraint_lets_the_search_slide_along_its_boundary():
    box = Space([(0, 1)] * 2, lambda x: x.sum() <= 1).box()
    (repaired,) = box.repair(np.array([[0.52, 0.481]]), anchor=np.array([0.5, 0.5]))
    assert 1 - 1e-5 < repaired.sum() <= 1
    assert repaired[0] == pytest.approx(0.52, abs=0.005)


@pytest.mark.parametrize(
    ("spec", "constraints", "culprits"),
    [
        ([(0, 1)] * 5, ["x0 <= 1", "x0 + x1 >= 3"], "meets 'x0 . x1 >= 3'\\."),
        ([(0, 1)] * 5, ["x0 + x1 <= 1", "x0 + x1 >= 1.2"], "together"),
        ([(0, 1)] * 2, ["x0 < x1", "x0 >= x1"], "together"),
        ([Int(0, 1000)] * 3, "2 * x0 + 2 * x1 == 7", "== 7"),
        ([Int(0, 3)], "1.2 <= x0 <= 1.8", "1.8"),
        ([(0, 1)], lambda x: False, "lambda"),
    ],
)
def test_an_empty_feasible_set_names_the_constraints(spec, constraints, culprits):
    with pytest.raises(ValueError, match=f"No feasible point.*{culprits}"):
        Space(spec, constraints)


def test_held_values_are_checked_exactly():
    space = Space({"a": Float(1e-3, 10, log=True), "b": (0, 1)}, ["a <= 0.7", "a + b == 1"])
    for a in (0.7, 0.3):
        (u,) = space.box({"a": a}).sample(1, np.random.default_rng(0))
        assert space.decode(u, {"a": a}) == {"a": a, "b": pytest.approx(1 - a)}
    with pytest.raises(ValueError, match="with the fixed values"):
        space.box({"a": 0.8})


def test_told_points_are_allowed_their_rounding():
    space = Space([(0, 1)] * 3, ["x0 + x1 + x2 == 1", "x0 + x1 <= 0.3"])
    assert space.broken(space.check([0.1, 0.2, 0.7])) == []
    assert space.broken(space.check([0.1, 0.2, 0.69])) == ["x0 + x1 + x2 == 1"]
