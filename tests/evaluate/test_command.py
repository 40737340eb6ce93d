import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from evaluate.waiting import wait_until

from gasbfo.evaluate.context import Evaluation, RunningTrial
from gasbfo.evaluate.external.command import Command, CommandOptions
from gasbfo.evaluate.external.program import Program


def command(home, **options):
    return Command(CommandOptions(**options), home, ["x"], [])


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
