import pytest

from gasbfo import Choice, Float, Int, Settings, Study
from gasbfo.pheromone.emission import Emission, Region

SPACE = {"a": Float(0, 1), "b": Float(1e-3, 1, log=True), "n": Int(1, 9)}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.db"


def run(study, count):
    for _ in range(count):
        trial = study.ask()
        study.tell(trial, (trial.params["a"] - 0.3) ** 2 + trial.params["b"] + abs(trial.params["n"] - 4))
    return [trial.point for trial in study.trials]


def test_a_study_opened_anew_for_each_trial_asks_what_an_unbroken_one_does(path):
    for _ in range(26):
        points = run(study := Study(SPACE, budget=26, storage=path, x0={"a": 0, "b": 1, "n": 1}), 1)
    assert points == run(Study(SPACE, budget=26, seed=study.seed, x0=points[0]), 26)


def test_two_objects_on_one_file_take_turns_as_one(path):
    pair = Study(SPACE, seed=1, storage=path), Study.open(path)
    for turn in range(12):
        points = run(pair[turn % 2], 2)
    assert points == run(Study(SPACE, seed=1), 24)


@pytest.mark.parametrize(
    ("strategy", "uses_the_reply"), [("default", "advice.policy.Policy._buy"), ("paper", "colony.loop.Colony.absorb")]
)
def test_a_stored_reply_is_not_paid_for_again(path, monkeypatch, strategy, uses_the_reply):
    calls = []

    def adviser(digest):
        calls.append(digest.index)
        return Emission((Region((0.3, 0.1, 0.4), 0.2, 1.0),))

    def interrupt(*_):
        raise KeyboardInterrupt

    unbroken, paid = run(Study(SPACE, seed=2, strategy=strategy, llm=adviser), 24), calls.copy()
    calls.clear()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(f"gasbfo.{uses_the_reply}", interrupt)  # after the reply, before the trial
        run(Study(SPACE, seed=2, strategy=strategy, llm=adviser, storage=path), 24)
    study = Study.open(path, llm=adviser)
    assert run(study, 24 - study.spent) == unbroken
    assert calls == paid != []


def test_choices_come_back_unchanged(path):
    choices = [None, True, 1, (1, (2, 3)), [4], 250, 2.5, "None", float("inf"), sum]
    study = Study({"c": Choice(choices)}, storage=path)
    for _ in choices:
        study.tell(study.ask(), 1)
    back = [trial.params["c"] for trial in Study({"c": Choice(choices)}, storage=path).trials]
    assert sorted(map(id, back)) == sorted(map(id, choices))
    with pytest.raises(ValueError, match="Python objects"):
        Study.open(path).ask()


@pytest.mark.parametrize(
    ("space", "options", "cause"),
    [
        (SPACE | {"a": Float(0, 2)}, {}, "'a' has high 1.0, not 2.0.*change_space"),
        (SPACE | {"c": Float(0, 2)}, {}, "parameters are a, b, n"),
        (SPACE | {"n": Float(1, 9)}, {}, "'n' has type"),
        (SPACE, {"objectives": {"value": "max"}}, "objectives"),
        (SPACE, {"constraints": ["a <= b"]}, "constraints"),
        (SPACE, {"constraints": [lambda p: p["a"] < 0.5]}, "functions"),
        (SPACE, {"seed": 4}, "seed 3, not 4"),
    ],
)
def test_another_study_at_the_same_path_is_refused(path, space, options, cause):
    run(Study(SPACE, seed=3, storage=path), 1)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=cause):
        Study(space, budget=99, storage=path, **options)
    assert path.read_bytes() == before


def test_what_is_left_out_is_kept_and_what_may_change_is_changed(path):
    Study(SPACE, budget=5, seed=2**80, storage=path, description="one", strategy=Settings(agents=7))
    study = Study(SPACE, storage=path)
    assert (study.budget, study.seed, study.description, study.settings.agents) == (5, 2**80, "one", 7)
    Study(SPACE | {"a": Float(0, 1, note="new")}, budget=8, storage=path, description="two")
    assert (study.budget, study.description, study.space.parameters["a"].note) == (8, "two", "new")
    assert study.events("redefined")[0].data["budget"] == 5


def test_x0_is_not_evaluated_again_even_if_another_point_was_run_for_it(path):
    x0 = [{"a": 0.5, "b": 0.5, "n": 2}, {"a": 0.1, "b": 0.5, "n": 9}]
    study = Study(SPACE, storage=path, x0=x0)
    study.tell(study.ask(), 1, params={"a": 0.51})
    assert Study(SPACE, storage=path, x0=x0).ask().point == x0[1]
    assert Study(SPACE, storage=path, x0=x0).ask().source != "x0"


def test_a_live_run_on_another_object_keeps_its_trials(path):
    study, other = Study(SPACE, storage=path), Study.open(path)
    with study.owner() as owner:
        study.ask(owner=owner)
        with other.owner():
            assert other.ask().number == 1
    assert other.ask().number == 0
    assert list(path.parent.iterdir()) == [path]


def test_without_its_constraint_functions_a_study_is_told_but_not_asked(path):
    def small(params):
        return params["a"] <= 0.5

    trial = Study(SPACE, storage=path, constraints=[small]).ask()
    bare = Study.open(path)
    with pytest.raises(ValueError, match="functions"):
        bare.ask()
    bare.tell(trial, 3)
    bare.tell({"a": 0.9, "b": 1, "n": 1}, 1)
    bare.tell({"a": 0.1, "b": 1, "n": 1}, 2)
    assert bare.best.value == 3  # the others cannot be checked yet
    assert Study.open(path, constraints=[small]).ask().params["a"] <= 0.5
    assert bare.best.value == 2
    with pytest.raises(ValueError, match="no constraint 'a <= b'"):
        Study.open(path, constraints=[small, "a <= b"])
