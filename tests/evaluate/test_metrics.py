import math
import re
import tracemalloc

import pytest

from gasbfo.evaluate.external.metrics import read_json, read_last_line, read_patterns
from gasbfo.evaluate.external.numerals import parse_number


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "out").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "out"

    return write


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("1.0D+03", 1000),
        ("-.5d-1", -0.05),
        (" 2. ", 2),
        ("0.25-100", 0.25e-100),
        ("1E5", 1e5),
        ("-Infinity", -math.inf),
        ("0.30000000000000004", 0.1 + 0.2),
        *[(text, None) for text in ("*****", "1,5", "1_000", "3-4", "10-100", "1.5 s", "")],
    ],
)
def test_numbers(text, number):
    assert parse_number(text) == number


def test_the_last_line_may_follow_anything(written):
    assert read_last_line(written(b"iteration 1 at 20 \xb0C\r\n 50%\r  1.5D0\r\n\r\n")) == 1.5
    assert read_last_line(written('3\n{"a": 1, "b": 2}')) == {"a": 1, "b": 2}


@pytest.mark.parametrize("text", ["1.5\nDone in 3", "1,5", "1 2", "[1, 2]", "true", "", "null", '{"a": 1'])
def test_a_last_line_that_is_not_a_result_is_never_guessed_at(written, text):
    with pytest.raises(ValueError, match="last line"):
        read_last_line(written(text))


def test_json_as_programs_write_it(written):
    text = '\ufeff{"cd": .1D-1, "cl": "0.5", "ok": true, "1d2": 3, "name": "a", "history": [1], "root": {"stress": 2}}'
    read = read_json(written(text))
    assert read == {"cd": 0.01, "cl": 0.5, "ok": True, "1d2": 3, "name": "a", "history": [1], "root_stress": 2}
    assert [type(read[name]) for name in ("ok", "1d2", "cd")] == [bool, int, float]
    assert math.isnan(read_json(written('{"cd": -nan}'))["cd"])


def test_a_pattern_takes_its_last_match_and_the_whole_number(written):
    path = written("Cd = 0.5\nCd = 0.4, Cd = 1.5e-07\r\n")
    assert read_patterns(path, {"cd": re.compile(r"Cd = ([\d.]+)")}) == {"cd": 1.5e-07}


@pytest.mark.parametrize(
    ("text", "pattern", "cause"),
    [
        ("Cl = 1", r"Cd = (\S+)", "no line"),
        ("Cd = 1\nCd = ******", r"Cd = (\S+)", "not a number"),
        ("Cd = 0,5", r"Cd = ([\d.]+)", "not a number"),
    ],
)
def test_a_pattern_that_finds_no_number_names_the_metric(written, text, pattern, cause):
    with pytest.raises(ValueError, match=cause) as error:
        read_patterns(written(text), {"drag": re.compile(pattern)})
    assert "drag" in str(error.value)


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ('{"value": null, "iters": 3}', {"value": None, "iters": 3}),
        ('{"value": "none", "iters": 3}', {"value": "none", "iters": 3}),
        ('{"value": {}, "iters": 3}', {"value": {}, "iters": 3}),
        ('{"a": {"b": null, "c": "]}\\" [", "d": "2"}}', {"a_b": None, "a_c": ']}" [', "a_d": 2}),
        ('{"value": null, "value": 2}', {"value": "both None and 2"}),
        ('{"a_b": 1, "a": {"b": 2}}', {"a_b": "both 1 and 2"}),
        ('{"value": 2, "value": 2}', {"value": 2}),
    ],
)
def test_json_is_handed_over_as_it_was_seen(written, text, seen):
    assert read_json(written(text)) == read_last_line(written(text)) == seen


@pytest.mark.parametrize(
    "text", ['{"a":' * 200_000 + "1" + "}" * 200_000, '{"a":' + "[" * 5000 + "]" * 5000 + "}"], ids=len
)
def test_json_nested_too_deeply_is_refused(written, text):
    for read in (read_json, read_last_line):
        with pytest.raises(ValueError, match="nested"):
            read(written(text))


def drag(path, pattern):
    return read_patterns(path, {"drag": re.compile(pattern)})["drag"]


SHAPES = [
    ("Cd = {}", r"Cd = ([-0-9.e]+)"),
    ("Cd = {}", r"Cd\s*=\s*(\S+)"),
    ("  Cd   =   {}", r"^\s*Cd\s*=\s*([\d.]+)\s*$"),
    ("CD = {}", r"(?i)cd = (\d+\.\d+)"),
    ("CD = {}", r"(?i:cd = ([\d.]+))"),
    ("CD = {}", r"[Cc][Dd] = ([\d.]+)"),
    ("Cd = {}", r"(?x) Cd \s* = \s* (?P<drag> [\d.]+ )  # the drag"),
    ("Cd = {}", r"(?<=Cd = )([\d.]+)"),
    ("Cd = {}", r"Cd.*?([\d.]+)"),
    ("Cd = {}", r".*Cd[\s=:]+([\d.]+).*"),
    ("Cd = {}", r"\bCd\b\s*=?\s*([-+]?\d*\.?\d+(?:[eE][-+]?\d+)?)"),
    ("Cd = {}", r"Cd = (?:([\d.]+)|unknown)"),
    ("Cd = {} N", r"Cd = ([\d.]+) N"),
    ("drag: {}", r"(?:Cd = |drag: )([\d.]+)"),
    ("Cd {}", r"Cd\s+([-0-9.e]+)"),
    ("Cd {}", r"Cd\s+(\S+)"),
    ("step 7 Cd {} Cl 0.1", r"Cd ([\d.]+)"),
    ("res = {0}, Cd = {0}", r"res = \d+\.\d+, Cd = ([\d.]+)"),
    ("{} = Cd", r"([\d.]+) = Cd"),
    ("{} is the drag", r"^([\d.]+)\s+is the drag"),
]
HEADER = "Computing Cd and Cl\niter Cl Cd\n"
CLOSING = "Wrote Cd to forces.dat\nCd converged within the given tolerance\nFinished with Cd.\n*****\n"


@pytest.mark.parametrize(("line", "pattern"), SHAPES)
@pytest.mark.parametrize("mark", ["NaN", "-nan(ind)", "Infinity", "-inf", "*****", "1.#QNAN", "-1.#IND00", "diverged"])
def test_a_solver_that_diverged_has_no_result(written, line, pattern, mark):
    path = written(f"{HEADER}{line.format(0.5)}\n{line.format(mark)}\n{CLOSING}")
    try:
        assert not math.isfinite(drag(path, pattern))
    except ValueError as error:
        assert mark in str(error)


@pytest.mark.parametrize(("line", "pattern"), SHAPES)
def test_an_ordinary_log_gives_its_last_number(written, line, pattern):
    lines = "\n".join(line.format(value) for value in (0.5, "NaN", 0.25))
    assert drag(written(f"{HEADER}{lines}\n{CLOSING}"), pattern) == 0.25
    assert drag(written(lines), pattern) == 0.25


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        *[
            (f"Cd = 0.5\n{last}", r"Cd = ([\d.]+)")
            for last in ("Cd =", "Cd = \n", "Cd = -0.4", "Cd =*****", "Cd = 1e-")
        ],
        ("Cd = 0.5, Cd = ?", r"Cd = ([\d.]+)"),
        ("Cd = 0.5 N\nCd = 0.4", r"Cd = ([\d.]+) N"),
        ("Cd = 0.5 converged\nCd = 0.9 stalled", r"Cd = (\S+) converged"),
        ("Cd = 0.5\ngave up", r"Cd = (\S+)|gave up"),
        *[(f"Cd 0.5\n{last}", r"Cd\s+([\d.]+)") for last in ("Cd", "Cd oops", "Final Cd is not available")],
        ("0.5 = Cd\n = Cd", r"([\d.]+) = Cd"),
        ("1 0.5\n2 *****", r"^\d+\s+([\d.]+)$"),
    ],
)
def test_an_earlier_number_never_stands_in(written, text, pattern):
    with pytest.raises(ValueError, match="drag"):
        drag(written(text), pattern)


@pytest.mark.parametrize(
    ("text", "pattern", "number"),
    [
        ("-1.5e-07 = Cd", r"([\d.]+) = Cd", -1.5e-07),
        ("Cd: -1.5e-07 N", r"Cd\D*([\d.]+).*", -1.5e-07),
        ("Cd = 12.5", r"Cd.*([\d.]+)", 12.5),
        ("run-5", r"run-(\d+)", 5),
        ("Cd = 1,5", r"Cd = (\d+),", 1),
        ("Cd....5", r"Cd[ .]*(\d+)", 5),
        ("Cd 0.5\nCdp 0.7\nCd_max 0.9", r"Cd\s+(\S+)", 0.5),
        ("zone 1 Cd = 0.5\nzone 2 Cd = NaN", r"zone 1 Cd = ([\d.]+)", 0.5),
        ("took 0.5s\nSuccess", r"([\d.]+)s", 0.5),
        ("1 0.5\ninfo: done\n*****", r"^\d+\s+([\d.]+)$", 0.5),
    ],
)
def test_a_pattern_reads_its_own_number_and_all_of_it(written, text, pattern, number):
    assert drag(written(text), pattern) == number


def test_a_number_is_whole_wherever_it_lies_in_a_long_line(written):
    for border in (2**14 - 2**10, 2**14):
        for length in range(border - 20, border + 5):
            assert drag(written("x" * length + " Cd = 123.456 N " + "x" * 20_000), r"Cd = (\S+) N") == 123.456
            assert drag(written("Cd = 1\n" + "x" * length + "Cd = 2" + "x" * 20_000), r"^Cd = (\d+)") == 1


@pytest.mark.parametrize(
    ("start", "filling", "end", "read"),
    [
        ("", "x", "\n0.5\n", read_last_line),
        ("", "x", " Cd = 0.5", lambda path: drag(path, r"Cd = (\S+)")),
        ("", "1", " 0.5 = Cd", lambda path: drag(path, r"(?<!\d)([\d.]+) = Cd")),
        ('{"history": [', "1,", '1], "value": 0.5}', lambda path: read_last_line(path)["value"]),
        ('{"log": "', "x", '", "value": 0.5}', lambda path: read_json(path)["value"]),
    ],
)
def test_a_line_of_100_mb_is_read_in_little_memory(written, start, filling, end, read):
    path = written(start + filling * (100_000_000 // len(filling)) + end)
    tracemalloc.start()
    try:
        assert read(path) == 0.5
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()
        path.unlink()
