import numpy as np
import pytest
from provider_mocks import MockProvider, advice
from scipy.optimize import Bounds, LinearConstraint, OptimizeWarning, minimize, rosen

import gasbfo
from gasbfo.integrations.scipy import method

BOX = [(-2, 2)] * 2


def bowl(x, centre=0.5):
    return ((x - centre) ** 2).sum()


def points(result):
    return np.array([trial.params for trial in result.trials])


def test_it_is_the_same_search_as_minimize():
    result = minimize(bowl, [1, 1], args=(0.3,), method=method, bounds=Bounds(-2, 2), options={"maxfev": 20, "seed": 1})
    own = gasbfo.minimize(lambda x: bowl(x, 0.3), BOX, budget=20, seed=1, x0=[1, 1])
    np.testing.assert_array_equal(points(result.details), points(own))
    assert (result.x.tolist(), result.fun, result.nfev, result.status) == (own.x.tolist(), own.fun, 20, 0)
    assert result.success


@pytest.mark.parametrize(
    "constraint", [{"type": "ineq", "fun": lambda x: 0.5 - x.sum()}, [LinearConstraint([1, 1], ub=0.5)]]
)
def test_an_infeasible_start_is_moved_and_no_point_breaks_a_constraint(constraint):
    result = minimize(bowl, [1, 1], method=method, bounds=BOX, constraints=constraint, options={"maxfev": 14})
    np.testing.assert_allclose(points(result.details)[0], [0.25, 0.25], atol=1e-6)
    assert points(result.details).sum(axis=1).max() <= 0.5


def test_both_forms_of_callback():
    seen = []

    def stop_at_five(intermediate_result):
        seen.append(intermediate_result.fun)
        if len(seen) == 5:
            raise StopIteration

    result = minimize(bowl, [1, 1], method=method, bounds=BOX, callback=stop_at_five)
    assert (result.nfev, result.success, result.status, result.fun) == (5, False, 99, seen[-1])
    assert seen == sorted(seen, reverse=True)
    seen.clear()
    result = minimize(bowl, [1, 1], method=method, bounds=BOX, callback=seen.append, options={"maxiter": 3})
    assert len(seen) == 3 and seen[-1].tolist() == result.x.tolist()


def test_gradients_and_tolerances_are_ignored_and_unknown_options_warn():
    with pytest.warns(OptimizeWarning, match="options: xatol$"):
        result = minimize(
            lambda x: (bowl(x), 2 * x),
            [9, 0],
            method=method,
            jac=True,
            tol=1,
            bounds=BOX,
            options={"maxfev": 1, "xatol": 1},
        )
    assert result.x.tolist() == [2, 0]


@pytest.mark.parametrize(
    ("bounds", "cause"), [(None, "needs bounds"), ([(0, 1), (0, None)], "'x1'"), ([(0, 1)] * 3, "x0 has 2")]
)
def test_bounds_must_be_finite(bounds, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        minimize(bowl, [0, 0], method=method, bounds=bounds)


def test_a_run_without_a_result_is_no_success():
    result = minimize(lambda x: 1 / 0, [0, 0], method=method, bounds=BOX, options={"maxfev": 3})
    assert not result.success and np.isnan(result.fun) and "division by zero" in result.message


def test_guesses_and_a_model_are_options():
    guesses = [gasbfo.Guess([0.5, 0.25]), gasbfo.Trend("x0", {-2: -1, 1: 1}), gasbfo.Avoid({"x1": (-2, 0)})]
    with MockProvider(lambda call: advice({"x0": 1.0, "x1": 1.0})) as mock:
        options = {"guesses": guesses, "description": "A valley", "llm": gasbfo.LLM("local", base_url=mock.url)}
        result = minimize(
            rosen, [0, 0], method=method, bounds=[(-2, 2)] * 2, options={"maxfev": 6, "seed": 0} | options
        )
    assert "A valley" in mock.calls[0].prompt and result.x == pytest.approx([1, 1])
    person, model = result.details.advice
    assert (len(person.trends), model.source, result.details.usage.answered) == (2, "model:local", 1)
    assert person.suggestions[0].trial is not None
