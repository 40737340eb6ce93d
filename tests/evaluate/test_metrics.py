import math
import re

import pytest

from gasbfo.evaluate.external.metrics import parse_number, read_json, read_last_line, read_patterns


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


@pytest.mark.parametrize("text", ["1.5\nDone in 3", "1,5", "1 2", "[1, 2]", "true", "", '{"a": "none"}'])
def test_a_last_line_that_is_not_a_result_is_never_guessed_at(written, text):
    with pytest.raises(ValueError, match="last line"):
        read_last_line(written(text))


def test_json_as_programs_write_it(written):
    text = '\ufeff{"cd": .1D-1, "cl": "0.5", "ok": true, "1d2": 3, "name": "a", "history": [1], "root": {"stress": 2}}'
    assert read_json(written(text)) == {"cd": 0.01, "cl": 0.5, "ok": 1, "1d2": 3, "root_stress": 2}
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
