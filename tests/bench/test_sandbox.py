import socket

import pytest

from gasbfo.bench.methods import sandbox
from gasbfo.bench.methods.programs import SEED_CODE
from gasbfo.bench.methods.sandbox import ProgramFailed, call


def run(body):
    return call("def f():\n" + "\n".join(f"    {line}" for line in body.splitlines()), "f", {})


def test_a_program_computes_and_repeats_with_its_seed():
    arguments = {"history": [([0.5, 0.5], 1.0), ([0.1, 0.9], 0.0)], "dim": 2, "n": 3, "seed": 7}
    points = call(SEED_CODE, "propose", arguments)
    assert len(points) == 3
    assert points == call(SEED_CODE, "propose", arguments)
    assert run("import random\nreturn random.random()") == run("import random\nreturn random.random()")


@pytest.mark.parametrize(
    "body",
    [
        "return open(PATH).read()",
        "open(PATH, 'w').write('changed')",
        "from pathlib import Path\nreturn Path(PATH).read_text()",
        "from pathlib import Path\nPath(PATH).unlink()",
        "import subprocess\nsubprocess.run(['rm', PATH])",
    ],
)
def test_files_are_out_of_reach(body, tmp_path):
    path = tmp_path / "mine.txt"
    path.write_text("kept")
    with pytest.raises(ProgramFailed):
        run(body.replace("PATH", repr(str(path))))
    assert path.read_text() == "kept"


def test_the_environment_is_out_of_reach(monkeypatch):
    monkeypatch.setenv("BENCH_TEST_VARIABLE", "private")
    with pytest.raises(ProgramFailed):
        run("import os\nreturn os.environ['BENCH_TEST_VARIABLE']")


def test_the_network_is_out_of_reach():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        with pytest.raises(ProgramFailed, match="socket"):
            run(f"import socket\nsocket.create_connection({server.getsockname()})")
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    "body",
    [
        "while True:\n    pass",
        "while True:\n    try:\n        sum(range(999))\n    except BaseException:\n        pass",
    ],
)
def test_time_is_limited(body, monkeypatch):
    monkeypatch.setattr(sandbox, "SECONDS", 0.2)
    with pytest.raises(ProgramFailed, match=r"(?i)time"):
        run(body)


@pytest.mark.parametrize("body", ["return len('x' * 10**9)", "rows = []\nwhile True:\n    rows.append('x' * 10**7)"])
def test_memory_is_limited(body, monkeypatch):
    monkeypatch.setattr(sandbox, "SECONDS", 30)
    with pytest.raises(ProgramFailed, match=r"(?i)memory"):
        run(body)


def test_recursion_and_bad_syntax_fail_the_program_alone():
    for body in ("return f()", "return ("):
        with pytest.raises(ProgramFailed):
            run(body)


def test_printing_and_sleeping_do_nothing(capfd):
    assert run("import time\ntime.sleep(10**6)\nprint('loud')\nreturn 1") == 1
    assert "loud" not in "".join(capfd.readouterr())
