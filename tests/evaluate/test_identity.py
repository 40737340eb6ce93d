"""The results of different problems are never mixed in silence."""

import sys
from functools import partial
from pathlib import Path

import pytest
import scipy.optimize

import gasbfo
from gasbfo.cli import main
from gasbfo.integrations.scipy import method

BOX = [(-1, 1)] * 2
TOP = "parameters.x = { low = 0, high = 1 }\n"

pytestmark = pytest.mark.usefixtures("own_folder")


def scaled(x, scale=1):
    return scale * x[0]


def shifted(shift):
    return lambda x: x[0] + shift


def defined(source, module="__main__"):
    names = {"__name__": module}
    exec(source, names)
    return names["f"]


def run(objective, budget):
    return gasbfo.minimize(objective, BOX, budget=budget, storage="s.db")


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        (lambda x: 1, lambda x: 100, "another code"),
        (lambda x: x[0] + x[1], lambda x: x[0] - x[1], "another code"),
        (shifted(0), shifted(100), "another code"),
        (scaled, sum, "'scaled', not 'sum'"),
        (partial(scaled, scale=1), partial(scaled, scale=100), r"scale=1\)', not 'scaled\(scale=100"),
        (defined("def f(x): return 1", "wing"), defined("def f(x): return 1", "hull"), "another module"),
    ],
)
def test_another_function_is_refused_until_it_is_accepted(first, second, said):
    run(first, 2)
    before = Path("s.db").read_bytes()
    with pytest.raises(ValueError, match=said) as refusal:
        run(second, 4)
    assert Path("s.db").read_bytes() == before
    exec(str(refusal.value).split("accept the change with ")[1], {"gasbfo": gasbfo, "objective": second})
    assert run(second, 4).nfev == 4
    with pytest.raises(ValueError, match="another objective"):
        run(first, 6)


def test_the_same_lambda_resumes_wherever_it_stands_and_whatever_it_has_noted(caplog):
    calls = []
    run(lambda x: calls.append(x) or 1, 2)
    assert run(lambda point: calls.append(point) or 1, 4).nfev == 4
    assert not caplog.text


def test_an_edit_inside_a_function_is_logged(caplog):
    run(defined("def f(x): return 1"), 2)
    result = run(defined("def f(x): return 2", "imported"), 4)
    assert result.nfev == 4
    assert "edited" in caplog.text
    assert [event.trial for event in result.study.events("objective")] == [0, 2]


def test_an_objective_that_gave_no_result_may_be_replaced():
    gasbfo.Study(BOX, storage="s.db").tell([5, 5], 1.0)
    run(lambda x: 1 / 0, 3)
    assert run(lambda x: 1, 3).success


@pytest.mark.parametrize("second", [(sum, ()), (scaled, (3,))])
def test_scipys_function_and_arguments_count(second):
    def solve(fun, args):
        options = {"maxfev": 2, "storage": "s.db"}
        return scipy.optimize.minimize(fun, [0, 0], args, method=method, bounds=BOX, options=options)

    assert solve(scaled, (2,)).nfev == solve(scaled, (2,)).nfev == 2
    with pytest.raises(ValueError, match="another objective"):
        solve(*second)


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        ('command = "echo 1"', 'command = "echo 100"', "'echo 1', not 'echo 100'"),
        ('command = "echo 1"\nenv.RE = 1', 'command = "echo 1"\nenv.RE = 2', "env.RE"),
        ('command = "cat in.txt"\ntemplates = ["in.txt"]',) * 2 + ("template in.txt",),
        ('command = "echo 1"', 'function = "builtins:len"', "not 'len'"),
    ],
)
def test_another_command_is_refused_until_it_is_accepted(first, second, said, capsys, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("in.txt").write_text("{{x}}\n")
    Path("study.toml").write_text(f"budget = 1\n{TOP}[run]\n{first}")
    assert main(["run"]) == 0
    Path("in.txt").write_text("1{{x}}\n")
    Path("study.toml").write_text(f"budget = 2\n{TOP}[run]\n{second}")
    assert main(["run"]) == 1
    refusal = capsys.readouterr().err
    assert said in refusal
    assert "gasbfo change" in refusal
    assert gasbfo.Study.open("study.db").finished == 1
    assert main(["change"]) == main(["run"]) == 0
    assert gasbfo.Study.open("study.db").finished == 2


def test_how_a_command_is_run_may_change_and_an_edited_script_is_logged(caplog):
    for budget in (1, 2):
        Path("job.sh").write_text(f"echo {budget}")
        run_table = f'[run]\ncommand = "sh job.sh"\nworkers = {budget}\ntimeout = {60 * budget}'
        Path("study.toml").write_text(f"budget = {budget}\n{TOP}{run_table}")
        assert main(["run"]) == 0
    assert caplog.text.count("edited") == 1


@pytest.mark.parametrize("command", ["run", "ask", "status"])
def test_a_renamed_study_file_names_the_study_that_it_left(command, capsys):
    Path("study.toml").write_text(f'budget = 2\n{TOP}run.command = "echo 1"')
    main(["run"])
    Path("study.toml").rename("wing.toml")
    assert main([command, "wing.toml"]) == 1
    assert 'storage = "study.db"' in capsys.readouterr().err
    assert not Path("wing.db").exists()
    Path("wing.toml").write_text(f'storage = "wing.db"\n{Path("wing.toml").read_text()}')
    assert main([command, "wing.toml"]) == 0


def test_a_copied_study_file_and_unrelated_files_start_a_new_study():
    Path("notes.db").write_text("not a study")
    run(sum, 1)
    for name in ("a", "b"):
        Path(f"{name}.toml").write_text(f'budget = 1\n{TOP}run.command = "echo 1"')
        assert main(["run", f"{name}.toml"]) == 0
