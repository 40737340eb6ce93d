"""Habits from other optimizers get a message before they cost an evaluation."""

import functools

import pytest

import gasbfo


def never(params):
    pytest.fail("it was evaluated")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"objective": lambda x, y: x + y}, r"point as its one argument.*takes \(x, y\)"),
        ({"callback": lambda trial: None}, "the study and the finished trial"),
        ({"n_trials": 9}, "use budget"),
        ({"direction": "maximize"}, 'use objectives="max"'),
        ({"space": {"x": [0.0, 3]}}, r"'x'.*\(0.0, 3\) or Choice\(\[0.0, 3\]\)"),
        ({"llm": gasbfo.LLM}, "the class LLM"),
        ({"space": "study.db"}, r"Study.open\('study.db'\)"),
        ({"strategy": {"preset": "best"}}, "no strategy 'best'"),
        ({"storage": "results.csv"}, "names a table"),
    ],
)
def test_a_mistake_is_refused_and_leaves_no_file(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    sound = {"objective": never, "space": {"x": (0, 1)}, "budget": 3, "storage": "study.db"}
    with pytest.raises((TypeError, ValueError), match=message):
        gasbfo.minimize(**sound | arguments)
    assert list(tmp_path.iterdir()) == []


def test_a_decorator_may_change_the_arguments_and_a_builtin_need_not_state_them():
    def add(x, y):
        return x + y

    spread = functools.wraps(add)(lambda params: add(**params))
    assert gasbfo.minimize(spread, {"x": (0, 1), "y": (0, 1)}, 3).success
    assert gasbfo.minimize(max, [(0, 1)] * 2, 3).success
