"""Programs that print their progress."""

import math
import os

import pytest
from evaluate.waiting import is_gone

from gasbfo.evaluate.context import CutShort, Evaluation, RunningTrial
from gasbfo.evaluate.external.command import Command, CommandOptions
from gasbfo.evaluate.external.following import Follower, Log, progress_pattern
from gasbfo.evaluate.external.handle import Handle
from gasbfo.evaluate.external.program import Program
from gasbfo.evaluate.jobs import attempt_with_news

PATTERN = r"epoch (\d+) loss (\S+)"
TWO = "echo epoch 1 loss 9; echo epoch 2 loss 8; "
FOUR = TWO + "echo epoch 3 loss 7; echo epoch 4 loss 6; "


def program(home, script, **options):
    options = CommandOptions(command=script, shell=True, progress=PATTERN, **options)
    return Program(Command(options, home, {}, []), home, "id", retries=1)


def evaluate(program, cutoffs=None, listener=None):
    result = attempt_with_news(Evaluation(program), (RunningTrial(0, 0, 4, cutoffs or {}), {}), listener)
    return result.error or result.value, result.news.reports if result.news else {}


@pytest.mark.parametrize(
    ("pieces", "seen"),
    [
        ([b"epoch 1 loss 0.", b"25\nepoch 2 lo"], [[], [(1, 0.25)]]),
        ([b"epoch 1 loss 2\r", b"\nepoch 2 loss 1D-1\r\n"], [[], [(1, 2), (2, 0.1)]]),
        ([b"\repoch 1 loss 5\repoch 1 loss 4", b"\repoch 2 loss 3"], [[], [(1, 4)]]),
        ([b"\xff\x1b[32mepoch \x1b[1m3\x1b[0m loss 7\n"], [[(3, 7)]]),
        ([b"x" * 3_000_000, b"\nepoch 1 loss 2\n"], [[], [(1, 2)]]),
        ([b"epoch 1 loss 0,5\n"], [[(1, "0,5")]]),
    ],
)
def test_a_line_counts_once_it_is_final(tmp_path, pieces, seen):
    log, path, found = Log(progress_pattern(PATTERN)), tmp_path / "log", []
    assert not list(log.read(path, is_whole=False))
    for piece in pieces:
        with path.open("ab") as file:
            file.write(piece)
        found.append(list(log.read(path, is_whole=False)))
    assert found == seen


def test_named_groups_and_a_number_that_the_pattern_cuts_short(tmp_path):
    (tmp_path / "log").write_text("loss=1.5e-07 at 0.5\nloss=2.5e-07 at 1.0\nloss=*** at 2")
    log = Log(progress_pattern(r"loss=(?P<value>[\d.*]+)\S* at (?P<step>\S+)"))
    first, second = log.read(tmp_path / "log", is_whole=True)
    assert (first, second.step, math.isnan(second.value)) == ((1, 2.5e-07), 2, True)


def test_of_a_long_log_few_steps_are_reported_but_each_cutoff_is_judged(tmp_path):
    (tmp_path / "log").write_text("".join(f"epoch {i} loss {int(i == 1234)}\n" for i in range(1, 20_000)))
    trial, news = RunningTrial(0, 0, 40_000, {1234: 0.5}), []
    trial._listener = news.append
    follower = Follower(progress_pattern(PATTERN), Handle(tmp_path), ["log"], trial)
    follower.read()
    assert (follower.should_end, len(news) < 200, max(news[-1].reports)) == (True, True, 19_999)


def test_a_pruned_program_is_ended_with_its_children_and_never_run_again(tmp_path):
    script = "trap 'touch tidied; echo 1; exit 0' TERM; sleep 60 & echo $! > child; { " + TWO + "} >&2; wait"
    for _ in range(2):  # the second is a later driver's, if the first died before it had stored that
        assert evaluate(program(tmp_path, script), {2: 5.0}) == (CutShort(), {1: 9, 2: 8})
    assert [path.name for path in tmp_path.iterdir()] == ["0000"]
    assert (tmp_path / "0000/tidied").exists()
    assert is_gone((tmp_path / "0000/child").read_text())


def test_a_pruned_batch_job_is_cancelled(tmp_path, monkeypatch):
    scripts = {"sbatch": "echo Submitted batch job 42; { " + TWO + "} > job.log; sleep 60", "scancel": "echo $1 > gone"}
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert evaluate(program(tmp_path, "sbatch --wait job", progress_file="job.log"), {2: None})[0] == CutShort()
    assert (tmp_path / "0000/gone").read_text() == "42\n"


def test_a_later_driver_prunes_a_program_that_still_runs_and_charges_what_it_ran(tmp_path):
    def die(news):
        if 3 in news.reports:
            raise KeyboardInterrupt

    script = TWO + "echo epoch 3 loss $PYTHONUNBUFFERED; sleep 60"
    with pytest.raises(KeyboardInterrupt):
        evaluate(program(tmp_path, script), listener=die)
    assert program(tmp_path, script).slot_of(0) == 0
    assert evaluate(program(tmp_path, script), {1: None}) == (CutShort(), {1: 9, 2: 8, 3: 1})
    assert program(tmp_path, script).slot_of(0) is None


@pytest.mark.parametrize(
    ("ending", "value"),
    [("echo 5", 5), ("echo done", 6), ("echo best: epoch 2 loss 8; echo 5", 5)],
)
def test_a_program_that_finished_before_it_was_looked_at_keeps_its_result(tmp_path, ending, value):
    for cutoffs in ({}, {1: None}):  # the second finds it finished
        returned, reports = evaluate(program(tmp_path, FOUR + ending), cutoffs)
        assert (returned.entries, reports) == ([value], {1: 9, 2: 8, 3: 7, 4: 6})


def test_a_retry_counts_its_steps_anew_and_an_early_exit_is_no_result(tmp_path):
    error, reports = evaluate(program(tmp_path, "echo epoch 1 loss 9; [ -d ../0000-2 ] || echo epoch 2 loss 8"))
    assert ("last line of stdout.log" in error, "0000-2" in error, reports) == (True, True, {1: 9})


@pytest.mark.parametrize(
    ("lines", "fault"),
    [("echo epoch 1 loss nan; ", "step 1 is nan"), (FOUR + TWO, "cross-validation"), ("echo epoch 5 loss 1; ", "=4")],
)
def test_a_program_whose_steps_make_no_sense_is_ended(tmp_path, lines, fault):
    assert fault in evaluate(program(tmp_path, lines + "sleep 60"))[0].fault
    assert not (tmp_path / "0000-2").exists()


def test_a_pattern_that_matches_nothing_is_warned_of(tmp_path, caplog):
    assert evaluate(program(tmp_path, "echo 5"))[0].entries == [5]
    assert "no line of stdout.log or stderr.log matches progress" in caplog.text
