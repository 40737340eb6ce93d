import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from evaluate.waiting import wait_until

from gasbfo import Choice, Float, Int
from gasbfo.evaluate.context import Evaluation, RunningTrial
from gasbfo.evaluate.external.command import Command, CommandOptions
from gasbfo.evaluate.external.program import Program


def command(home, **options):
    return Command(CommandOptions(**options), home, {"x": Float(0, 1)}, [])


def test_the_parts_name_what_defines_the_problem(tmp_path):
    (tmp_path / "deck").write_bytes(b"{{x}} \xb0C")
    (tmp_path / "sim.py").touch()
    options = {"templates": ["deck"], "env": {"RE": 100}, "results": "out", "patterns": {"drag": "Cd (.*)"}}
    assert command(tmp_path, command=["python", "sim.py"], **options).parts == {
        "command": "python sim.py",
        "template deck": "{{x}} \\udcb0C",
        "env.RE": "100",
        "results": "out",
        "pattern drag": "Cd (.*)",
    }


@pytest.mark.parametrize(
    "options",
    [
        {"command": "python 'my case/sim.py' {{x}}"},
        {"command": ["python", "my case/sim.py"]},
        {"command": 'python "{{here}}/my case/sim.py" >> {{here}}/log', "shell": True},
        {"command": "true", "files": ["my case"]},
    ],
)
def test_the_contents_follow_scripts_and_files_but_not_outputs_or_the_folder(tmp_path, options):
    home, copy = tmp_path / "a", tmp_path / "b"
    (home / "my case").mkdir(parents=True)
    (home / "my case/sim.py").write_text("print(1)")
    shutil.copytree(home, copy, copy_function=shutil.copy)
    (copy / "log").write_text("an output")
    assert command(home, **options).contents == command(copy, **options).contents
    (copy / "my case/sim.py").write_text("print(2)")
    assert command(home, **options).contents != command(copy, **options).contents


def test_another_driver_finds_the_slot_of_a_running_attempt(tmp_path):
    gated = command(tmp_path, command="touch on; until [ -e {{here}}/go ]; do sleep 0.02; done; echo 1", shell=True)
    later = Program(gated, tmp_path, "id")
    with ThreadPoolExecutor() as pool:
        try:
            result = pool.submit(Evaluation(Program(gated, tmp_path, "id")), (RunningTrial(7, 3), {"x": 1}))
            wait_until((tmp_path / "0007/on").exists)
            assert [later.slot_of(7), later.slot_of(8), Program(gated, tmp_path, "other").slot_of(7)] == [3, None, None]
        finally:
            (tmp_path / "go").touch()
    assert result.result().items == [1]
    assert later.slot_of(7) is None


def written(home, parameter, value, placeholder, name="x"):
    """What a template, an argument and a variable all get."""
    (home / "deck").write_text(placeholder)
    (home / "0").mkdir()
    options = CommandOptions(command=f"echo {placeholder}", templates=["deck"], env={"V": placeholder})
    arguments, environment = Command(options, home, {name: parameter}, []).prepare(home / "0", {name: value}, 7, 0)
    assert (home / "0/deck").read_text() == arguments[1] == environment["V"]
    return arguments[1]


@pytest.mark.parametrize(
    ("parameter", "value", "placeholder", "text"),
    [
        (Float(0, 1), 1 / 3, "{{x:.8e}}", "3.33333333e-01"),
        (Float(0, 1), 1 / 3, "{{ x:10.4f }}", "    0.3333"),
        (Float(0, 1, step=0.1), 0.1 + 0.2, "{{x:.1f}}", "0.3"),
        (Float(0, 10, step=2), 4.0, "{{x:d}}", "4"),
        (Int(1, 99), 4, "{{x:5d}},{{x:.2E}},{{trial:04d}}", "    4,4.00E+00,0007"),
        (Choice(["a", "bc"]), "a", "{{x:<4}}", "a   "),
        (Choice([True, False]), True, "{{x:d}}{{x:>5}}", "1 true"),
    ],
)
def test_a_placeholder_takes_a_format(tmp_path, parameter, value, placeholder, text):
    assert written(tmp_path, parameter, value, placeholder) == text


def test_a_name_may_hold_a_colon(tmp_path):
    assert written(tmp_path, Int(1, 9), 4, "{{wing:d}},{{wing:d:02d}}", name="wing:d") == "4,04"


@pytest.mark.parametrize(
    ("parameter", "spec", "cause"),
    [
        (Float(0, 1), ".1f", "recorded point"),
        (Float(0, 9), "d", "recorded point"),
        (Float(1e-9, 1, log=True), ".6f", "recorded point"),
        (Float(1000, 1001), ".3e", "recorded point"),
        (Float(0, 1, step=0.25), ".1f", "recorded point"),
        (Int(0, 5000), ".2e", "recorded point"),
        (Int(0, 5000), ",", "recorded point"),
        (Float(0, 1), ".5%", "recorded point"),
        (Choice([0.25, 0.5]), ".1f", "recorded point"),
        (Choice(["steel"]), ".3", "would cut"),
        (Choice(["steel"]), ".3f", "cannot format"),
        (Float(0, 1), "F10.3", "cannot format"),
    ],
)
def test_a_format_that_would_change_the_point_is_refused(tmp_path, parameter, spec, cause):
    with pytest.raises(ValueError, match=cause):
        Command(CommandOptions(command=f"echo {{{{x:{spec}}}}}"), tmp_path, {"x": parameter}, [])
