import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from evaluate.waiting import is_gone, wait_until

import gasbfo
from gasbfo.cli import main

X = "x = { low = 0, high = 1 }"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A study's folder, with a space in its name."""
    (tmp_path / "my study").mkdir()
    monkeypatch.chdir(tmp_path / "my study")


def write(run, budget=1, parameters=X, top=""):
    Path("study.toml").write_text(f"budget = {budget}\nseed = 0\n{top}\n[parameters]\n{parameters}\n[run]\n{run}\n")


def trials():
    with gasbfo.Study.open("study.db") as study:
        return study.trials


def test_the_starter_runs_as_it_is_and_is_never_overwritten(capsys):
    assert main(["init"]) == 0
    Path("study.toml").write_text(Path("study.toml").read_text().replace("budget = 30", "budget = 3"))
    assert main(["init"]) == 1
    assert main(["run"]) == 0
    assert len(trials()) == 3
    for trial in trials():
        assert trial.value == pytest.approx((trial.params["x"] - 1) ** 2 + (trial.params["y"] - 2) ** 2, rel=1e-5)


def test_parameters_arrive_whole_by_argument_file_template_and_environment():
    Path("deck.json").write_bytes(b'{"x":{{ x }}}\r\n')
    Path("sim.py").write_text(
        "import json, os, sys\n"
        "out = {name: json.load(open(name + '.json'))['x'] for name in ('params', 'deck')}\n"
        "out |= {'value': float(sys.argv[1]), 'env': float(os.environ['X']), 'trial': int(sys.argv[2])}\n"
        "json.dump(out, open('out.json', 'w'))\n"
    )
    write(
        f'command = "{sys.executable} sim.py {{{{x}}}} {{{{trial}}}}"\n'
        'templates = ["deck.json"]\nresults = "out.json"\nenv = { X = "{{x}}" }\nworkers = 2',
        budget=2,
    )
    assert main(["run"]) == 0
    for trial in trials():
        assert trial.metrics == dict.fromkeys(["params", "deck", "value", "env"], trial.params["x"]) | {
            "trial": trial.number
        }
    assert Path("study-runs/0000/deck.json").read_bytes().endswith(b"}\r\n")


@pytest.mark.parametrize(
    "run",
    [
        """command = ["sh", "-c", 'printf %s "$0" > got; echo 1', "{{label}}"]""",
        *(
            f"shell = true\ncommand = '''printf %s {mark}{{{{label}}}}{mark} > got; echo 1'''"
            for mark in ("", "'", '"')
        ),
    ],
)
def test_a_value_stays_text(run):
    label = 'it\'s $(touch ran); "a b" `touch ran` {{trial}}'
    write(run, parameters=f"label = {{ choices = [{json.dumps(label)}] }}")
    assert main(["run"]) == 0
    assert Path("study-runs/0000/got").read_text() == label


def test_an_inactive_parameter_is_left_out():
    Path("deck").write_text("kind {{kind}}\nn {{n}}\n")
    write(
        'command = ["sh", "-c", "echo $#", "sh", "--n={{n}}"]\ntemplates = ["deck"]',
        budget=2,
        parameters='kind.choices = ["a", "b"]\nn = { choices = [5], when = { kind = "b" } }',
    )
    assert main(["run"]) == 0
    found = {(trial.value, Path(f"study-runs/{trial.number:04d}/deck").read_text()) for trial in trials()}
    assert found == {(0, "kind a\n"), (1, "kind b\nn 5\n")}


def test_a_retry_gets_a_new_directory_and_is_charged_once():
    write('shell = true\ncommand = "mkdir {{here}}/once && exit 3; echo 5"\nretries = 1')
    assert main(["run"]) == 0
    assert [trial.value for trial in trials()] == [5]
    assert sorted(os.listdir("study-runs")) == ["0000", "0000-2"]


def test_a_failing_program_is_quoted_as_text(capsys):
    write(r"""command = ["sh", "-c", 'echo 1; printf "no \033[2Jlicence" >&2; exit 3']""")
    assert main(["run"]) == 1
    output = capsys.readouterr().out
    assert "exited with code 3: no " in output
    assert "licence" in output
    assert "\033" not in output


@pytest.mark.parametrize(
    ("run", "seen"),
    [
        ("""command = ["echo", '{"value": null, "iters": 3}']""", "value"),
        ("""command = ["echo", '{"value": "none", "iters": 3}']""", "none"),
        ("""command = ["echo", '{"value": {"best": null}, "iters": 3}']""", "value"),
        ("""command = ["echo", '{"value": null, "value": 3}']""", "both"),
        ("""command = ["echo", '{"converged": false}']""", "converged"),
        ("""command = ["printf", 'Cd = 0.5\\nCd = NaN']\npatterns.cd = 'Cd = ([-0-9.e]+)'""", "nan"),
        ("""shell = true\ncommand = "sh -c 'echo 0.5; kill -SEGV $$' | tee log\"""", "signal 11"),
    ],
)
def test_what_is_no_result_fails_and_says_what_was_seen(run, seen):
    write(run)
    assert main(["run"]) == 1
    assert trials()[0].state == "failed"
    assert seen in trials()[0].message


def test_the_programs_environment_is_its_own():
    Path("bin").mkdir()
    Path("bin/solver").write_text("#!/bin/sh\necho $PYTHONHOME\n")
    Path("bin/solver").chmod(0o755)
    write('command = "solver"\nenv = { PYTHONHOME = "7", PATH = "{{here}}/bin" }')
    assert main(["run"]) == 0
    assert trials()[0].value == 7


def test_a_directory_that_cannot_be_set_up_stops_the_run_and_blames_no_point(capsys):
    Path("mesh").write_text("5")
    write('command = "sh -c \'cat mesh; rm -f \\"$0\\"\' {{here}}/mesh"\nfiles = ["mesh"]', budget=2)
    assert main(["run"]) == 1
    assert "trial 1 could not be set up" in capsys.readouterr().out
    Path("mesh").write_text("6")
    assert main(["run"]) == 0
    assert [trial.value for trial in trials()] == [5, 6]


def test_a_timeout_ends_the_whole_process_group():
    write("""shell = true\ncommand = "(trap '' TERM; sleep 600 & echo $! > pids); sleep 600 & echo $! >> pids; wait"
timeout = 1""")
    assert main(["run"]) == 1
    assert "timed out after 1 s" in trials()[0].message
    pids = Path("study-runs/0000/pids").read_text().split()
    wait_until(lambda: len(pids) == 2 and all(map(is_gone, pids)))


def test_a_result_left_by_another_evaluation_is_never_taken():
    Path("case").mkdir()
    Path("case/out").write_text("1")
    Path("answer").write_text("2")
    write('command = "cp {{here}}/answer case/out"\nfiles = ["case"]\nresults = "case/out"')
    assert main(["run"]) == 0

    Path("study.db").unlink()  # The same seed gives the same point under the same number.
    Path("answer").write_text("3")
    assert main(["run"]) == 0
    assert trials()[0].value == 3

    write('command = "true"\nfiles = ["case"]\nresults = "case/out"', budget=2)
    main(["change"])
    main(["run"])
    assert "wrote no case/out" in trials()[1].message


@pytest.mark.parametrize("workers", [1, 2])
def test_a_python_function_beside_the_file(workers, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path(f"model{workers}.py").write_text("def score(p):\n    return 2 * p['x']\n")
    write(f'function = "model{workers}:score"\nworkers = {workers}', budget=2)
    assert main(["run"]) == 0
    assert [trial.value - 2 * trial.params["x"] for trial in trials()] == [0, 0]


GATED = """shell = true
workers = 2
command = "echo $$ >> {{here}}/starts; until [ -e {{here}}/go-{{trial}} ]; do sleep 0.05; done; echo {{x}}"
"""


def starts():
    return Path("starts").read_text().split() if Path("starts").exists() else []


@contextmanager
def driver(until_starts):
    command = [sys.executable, "-m", "gasbfo", "run"]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        try:
            wait_until(lambda: len(starts()) == until_starts)
            yield process
        finally:
            process.kill()


def open_gates(*numbers):
    for number in numbers:
        Path(f"go-{number}").touch()


def test_evaluations_that_outlive_the_driver_are_collected_not_repeated():
    write(GATED, budget=3)
    try:
        with driver(until_starts=2):
            pass
        open_gates(0)
        wait_until(Path("study-runs/0000/.gasbfo-end.json").exists)
        with driver(until_starts=3) as resumed:  # Trial 0 has ended unwatched, and trial 1 still runs.
            open_gates(1, 2)
            assert resumed.wait(60) == 0
    finally:
        open_gates(0, 1, 2)
    assert len(starts()) == 3
    assert [trial.value - trial.params["x"] for trial in trials()] == [0, 0, 0]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_programs_and_their_points_run_again(number):
    write(GATED, budget=2)
    try:
        with driver(until_starts=2) as process:
            process.send_signal(number)
            assert process.wait(60) == 128 + number
        wait_until(lambda: all(map(is_gone, starts())))
    finally:
        open_gates(0, 1)
    points = [trial.params["x"] for trial in trials()]
    assert main(["run"]) == 0
    assert [trial.value for trial in trials()] == points


@pytest.mark.needs(program="ngspice")
def test_the_circuit_example():
    shutil.copytree(
        Path(__file__).parents[2] / "examples" / "circuit",
        ".",
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns("study.db", "study-runs", "calibrate"),
    )
    Path("study.toml").write_text(Path("study.toml").read_text().replace("budget = 100", "budget = 14"))
    assert main(["run"]) == 0
    textbook = trials()[0]
    # By hand: 1.8 mA in the collector and 0.2 mA in the divider; a gain of 0.9 * 2100 / (75 + 14).
    assert textbook.metrics["power_mw"] == pytest.approx(12 * 2.0, rel=0.05)
    assert textbook.metrics["gain_db"] == pytest.approx(26.5, abs=0.5)
    assert textbook.feasible
    assert len({trial.value for trial in trials() if trial.state == "complete"}) >= 10


def test_a_run_whose_folder_is_moved_keeps_its_result_and_goes_on_in_the_new_place(capsys):
    old = Path.cwd()
    write('shell = true\ncommand = "[ {{trial}} != 0 ] || mv {{here}} {{here}}-moved; echo {{x}}"', budget=2)
    assert main(["run"]) == 1
    assert "was moved" in capsys.readouterr().out
    assert trials()[0].state == "complete"
    assert main(["run"]) == 0
    assert [trial.value - trial.params["x"] for trial in trials()] == [0, 0]
    assert not old.exists()
