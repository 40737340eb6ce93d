"""Real commands, run as one trial each."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from evaluate.waiting import wait_until

from gasbfo import Choice, Float, Int
from gasbfo.evaluate.context import Evaluation, RunningTrial
from gasbfo.evaluate.external.command import Command, CommandOptions
from gasbfo.evaluate.external.program import Program
from gasbfo.evaluate.jobs import BackendBroken, JobFailed

PYTHON = shlex.quote(sys.executable)
CRASH = "sh -c 'echo 0.5; kill -SEGV $$'"
HOSTILE = 'it\'s  * $(touch HIT) `touch HIT`; "a" \\n $HOME\nE\n{{x}}'


@pytest.fixture
def home(tmp_path):
    (tmp_path / "my study" / "runs").mkdir(parents=True)
    return tmp_path / "my study"


def program(home, command, c=HOSTILE, timeout=None, **options):
    parameters = {"x": Float(-1, 1), "n": Int(1, 9), "c": Choice([c])}
    options = CommandOptions(command=command, **{"shell": True} | options)
    return Program(Command(options, home, parameters, []), home / "runs", "id", timeout)


def evaluate(program, number=0, c=HOSTILE):
    returned = Evaluation(program)((RunningTrial(number, 0), {"x": -0.25, "n": 2, "c": c}))
    return returned.named or returned.entries[0]


def run(home, command, c=HOSTILE, **options):
    return evaluate(program(home, command, c, **options), c=c)


@pytest.mark.parametrize(
    "script",
    [
        "printf '%s\\n' {{c}} > got",
        "cat > got <<E\n{{c}}\nE",
        ": run.sh -c {{c}} eval {{c}}; printf '%s\\n' {{c}} > got",
        "# it's {{c}}\nprintf '%s\\n' {{c}} > got",
        'printf "%s\\n" "$(printf %s {{c}})" > got',
        "printf '%s\\n' \"$(printf %s '{{c}}')\" > got",
        'v=`printf %s {{c}}`; printf "%s\\n" "$v" > got',
        "printf %s '{{c}}\n' > got",
        "case {{c}} in {{c}}) printf '%s\\n' \"{{c}}\" > got;; esac",
        """sh -c 'printf "%s\\n" "$1" > got' sh {{c}}""",
    ],
)
@pytest.mark.parametrize("shell", [True, False])
def test_a_label_arrives_intact_and_is_never_run(home, script, shell):
    script += "\necho 1"
    assert run(home, script if shell else ["sh", "-c", script], shell=shell) == 1
    assert (home / "runs/0000/got").read_text() == HOSTILE + "\n"
    assert not list(home.rglob("HIT"))


@pytest.mark.parametrize(
    ("script", "result"),
    [
        ("awk 'BEGIN{print {{x}}*2}'", -0.5),
        (PYTHON + " -c 'print({{x}} * len(\"{{c}}\"))'", -1.25),
        (PYTHON + " - <<'E'\nprint({{x:10.3f}} * len('{{c}}'))\nE", -1.25),
        ("echo $(( {{n}} * 3 ))", 6),
        ("echo {{n}}>out; cat out", 2),
        ("v=1; echo $v{{n}}", 12),
        ("echo {1..{{n}}} | wc -w", 2),
        ("sh -c 'echo {{x}}'", -0.25),
        ('echo "log\\n7"', 7) if os.path.realpath("/bin/sh").endswith("dash") else ("echo 7", 7),
        ("exec 2>&1; set -eux; echo 7", 7),
        (": 7; echo $_", 7),
        ("test -d {{here}} -a -d '{{directory}}' && echo 7", 7),
    ],
)
def test_numbers_and_plain_words_work_anywhere(home, script, result):
    assert run(home, script, c="steel") == result


@pytest.mark.parametrize(
    ("command", "label"),
    [
        ("cat <<'E'\n{{c}}\nE", "a b"),
        ("cat <<\\E\n{{c}}\nE", "a b"),
        ("echo `echo '{{c}}'`", "a b"),
        ("echo $(( {{c}} + 1 ))", "a[$(touch HIT)]"),
        ("v={{c}}; [[ $v -eq 1 ]]", "a[`touch HIT`]"),
        ("sh -c 'echo {{c}}'", "$(touch HIT)"),
        ('bash -ec "echo {{c}}"', "a; touch HIT"),
        ("sbatch --wait <<E\necho {{c}}\nE", "$(touch HIT)"),
        ("eval echo {{c}}", "$(touch HIT)"),
        (["env", "bash", "-l", "-c", "echo {{c}}"], "$(touch HIT)"),
    ],
)
def test_a_label_that_cannot_stay_text_is_refused_before_anything_runs(home, command, label):
    with pytest.raises(ValueError, match=r"\{\{c\}\}.*(set env|rename)"):
        program(home, command, label, shell=isinstance(command, str))


@pytest.mark.parametrize(("name", "start"), [("job.sbatch", ""), ("job", "#!/usr/bin/env bash\n")])
def test_a_template_that_is_a_shell_script_takes_no_label_that_could_run(home, name, start):
    (home / name).write_text(start + 'printf %s "{{c}}" | wc -c')
    assert run(home, f"sh {name}", "a (b)", templates=[name]) == 5
    with pytest.raises(ValueError, match="set env"):
        program(home, f"sh {name}", templates=[name])


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (f"{CRASH} | tee log", "stage 1 of a pipe that was killed by signal 11"),
        (f"{CRASH} | head -1", "signal 11"),
        ("echo 0.5 | sh -c 'cat; exit 3' | cat", "stage 2 of a pipe that exited with code 3"),
        ("echo 0.5 | sh -c 'cat; exit 3'; true", "code 3"),
        (f"{CRASH} | tee log; echo 1", "signal 11"),
        (f"{CRASH} | tee log && echo 1", "signal 11"),
        (f"(cd .; {CRASH} | cat); exit 0", "signal 11"),
        (f"echo $({CRASH} | cat)", "signal 11"),
        (f"f() {{ {CRASH} | cat; }}; f", "signal 11"),
        (f"trap 'rm -f scratch' EXIT; IFS=; {CRASH} | cat", "signal 11"),
        (f"if {CRASH} | grep -q 5; then echo 1; fi", "signal 11"),
        (f"{CRASH} > log; tail -1 log", "a step that was killed by signal 11"),
        (f"{CRASH}\ntrue || true", "signal 11"),
        (f"{CRASH} && echo 2; true", "signal 11"),
        ("no-such-solver | cat; echo 1", "code 127"),
        ("sh -c 'echo 0.5; kill -PIPE $$' | tee log", "signal 13"),
        (PYTHON + " -c 'print(0.5); raise BrokenPipeError(32, \"Broken pipe\")' | tee log", "code 1"),
    ],
)
def test_a_failure_counts_wherever_it_is_in_the_script(home, script, cause):
    with pytest.raises(JobFailed, match=cause):
        run(home, script)


@pytest.mark.parametrize(
    "script",
    [
        "yes 1 | head -1",
        "yes 1 | tee log | grep -m1 1 | cat",
        "yes | grep -q y && echo 1",
        "if yes | grep -q y; then echo 1; else echo 2; fi",
        "set -e; v=$(yes 1 | head -1); echo $v",
        PYTHON + " -c 'while 1: print(1)' | head -1",
        PYTHON + " -uc 'while 1: print(1)' | head -1",
        PYTHON + " -Ec 'while 1: print(1)' 2>&1 | head -1",
        f"{CRASH} || echo 1",
        "{ false || true; } | cat; echo 1",
        "rm no-such-file; false; echo 1",
        "n=$(echo a | grep -c b); echo $((n + 1))",
        "sleep 600 & kill $!; wait $!; echo 1",
    ],
)
def test_a_reader_that_had_enough_and_a_handled_failure_are_no_failure(home, script):
    assert run(home, script) == 1


LIMITED = """
import os, resource
resource.setrlimit(resource.RLIMIT_FSIZE, (3, 3))
os.write({}, b"123456.789")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells another process's limits")
@pytest.mark.parametrize(("file", "results"), [("1", None), ("os.open('out', os.O_CREAT | os.O_WRONLY)", "out")])
def test_a_result_cut_by_the_programs_own_limit_fails(home, file, results):
    (home / "limited.py").write_text(LIMITED.format(file))
    with pytest.raises(JobFailed, match="limit on file size, 3 bytes"):
        run(home, PYTHON + " {{here}}/limited.py", results=results)


@pytest.mark.parametrize(
    "script",
    [
        "trap '' XFSZ; ulimit -f 1; printf '%519s' 123456.789 > out; true",
        "(trap '' XFSZ; ulimit -f 1; printf '%519s' 123456.789 > out); true",
        "trap '' XFSZ; ulimit -f 1; printf '%511s\\n0.25\\n' 0.5 > out; true",
        "trap '' XFSZ; ulimit -f 1; printf '%519s' 123456.789 > log; echo $(cat log) > out",
    ],
)
def test_a_result_cut_by_a_shells_limit_fails(home, script):
    with pytest.raises(JobFailed, match="limit on file size"):
        run(home, script, results="out")


@pytest.mark.parametrize("script", ["printf 123 > out", "ulimit -f 1; printf 123 > out"])
def test_a_result_needs_no_final_newline(home, script):
    assert run(home, script, results="out") == 123


@pytest.mark.parametrize(("results", "said"), [("out", "ended on a full disk"), ("out.json", "{'value': 123}")])
def test_on_a_full_disk_only_a_result_that_proves_itself_whole_is_kept(home, results, said):
    """The supervisor's record is what finds the disk full, so here the first attempt to write that one fails."""
    (home / "sitecustomize.py").write_text(
        "import os\nsync = os.fsync\n"
        "def fsync(file):\n"
        "    if os.path.getsize('.gasbfo-lock'):\n"
        "        raise OSError(28, 'No space left on device')\n"
        "    sync(file)\n"
        "os.fsync = fsync\n"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(home), prepend=os.pathsep if "PYTHONPATH" in os.environ else None)
        try:
            outcome = run(home, """printf 123 > out; echo '{"value": 123}' > out.json""", results=results)
        except JobFailed as failure:
            outcome = failure
    assert said in str(outcome)


def moved_while_running(home, ending):
    """The future of a trial during which the study's folder was moved, with its program and the new folder."""
    first = program(home, "touch on; until [ -e go ]; do sleep 0.02; done; " + ending)
    with ThreadPoolExecutor() as pool:
        future = pool.submit(evaluate, first)
        wait_until((home / "runs/0000/on").exists)
        moved = home.rename(home.with_name("moved"))
        (moved / "runs/0000/go").touch()
    return future, first, moved


def test_a_result_is_kept_when_the_folder_is_moved(home):
    future, first, moved = moved_while_running(home, "echo 5")
    assert future.result() == 5
    with pytest.raises(BackendBroken, match=r"trial 1 could not be set up.*was moved"):
        evaluate(first, 1)
    assert not home.exists()
    assert run(moved, first.command.parts["command"]) == 5
    assert os.listdir(moved / "runs") == ["0000"]


def test_a_command_that_a_move_broke_is_not_blamed_and_runs_again(home):
    (home / "answer").write_text("5")
    future, first, moved = moved_while_running(home, "cat {{here}}/answer")
    assert isinstance(future.exception(), BackendBroken)
    assert not home.exists()
    with ThreadPoolExecutor() as pool:
        future = pool.submit(run, moved, first.command.parts["command"])
        wait_until((moved / "runs/0000-2/on").exists)
        (moved / "runs/0000-2/go").touch()
    assert future.result() == 5


def test_a_directory_of_the_first_release_is_collected(home):
    facts = json.dumps(["id", 0, {"c": "a", "n": 2, "x": -0.25}, ["exit 3", {}, {}]])
    job = {"identity": hashlib.sha256(facts.encode()).hexdigest(), "command": ["/bin/sh"], "timeout": None}
    files = {".gasbfo-job.json": json.dumps(job), ".gasbfo-end.json": '{"error": ""}', ".gasbfo-lock": ""}
    (home / "runs/0000").mkdir()
    for name, text in (files | {"stdout.log": "5\n", "stderr.log": ""}).items():
        (home / "runs/0000" / name).write_text(text)
    assert run(home, "exit 3", "a") == 5


def test_a_batch_job_is_cancelled_with_its_command(home):
    for name, text in {"sbatch": "echo Submitted batch job 42; sleep 600", "scancel": "echo $@ > cancelled"}.items():
        (home / name).write_text(f"#!/bin/sh\n{text}\n")
        (home / name).chmod(0o755)
    batch = program(home, "sbatch --wait job", shell=False, env={"PATH": "{{here}}:" + os.environ["PATH"]})
    output = home / "runs/0000/stdout.log"
    with ThreadPoolExecutor() as pool:
        pool.submit(evaluate, batch)
        wait_until(lambda: output.exists() and output.read_text())
        batch.stop()
    assert (home / "runs/0000/cancelled").read_text() == "42\n"


def test_the_supervisor_loads_nothing_heavy():
    code = "import sys, gasbfo.evaluate.external.supervisor; print(*sys.modules)"
    assert not {"numpy", "msgspec"} & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
