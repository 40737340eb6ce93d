"""The page as a file, in Python and through the command."""

import base64
import html
import json
import re
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from provider_mocks import MockProvider, advice

import gasbfo
from gasbfo import Choice, Float, Int
from gasbfo.cli import main
from gasbfo.report import Report
from gasbfo.report.sections import trials

LINE = {"x": Float(0, 1)}
AWKWARD = {
    "one parameter": (lambda p: p["x"] ** 2, LINE, {}),
    "constant": (lambda p: 0.0, LINE, {}),
    "all failed": (lambda p: np.nan, LINE, {}),
    "huge": (lambda x: 1e299 * x[0] / 1e300 * x[1], [(-1e9, 1e9), (1e-300, 2e-300)], {}),
    "near the largest float": (lambda x: 1e308 * x[0], [(0, 1)] * 2, {}),
    "both ends of the floats": (
        lambda x: {"f": 1.7e308 * (2 * x[0] - 1), "g": 1.7e308 * (2 * x[1] - 1), "h": 1.7e308 * x[0]},
        [(0, 1)] * 2,
        {"objectives": {"f": "min", "g": "max"}, "constraints": "h >= 1e307"},
    ),
    "a penalty of 1e308": (lambda x: 1e308 if x[0] > 0.7 else x[1], [(0, 1)] * 2, {}),
    "a gain of 1e308": (lambda x: -1e308 if x[0] > 0.9 else x[1], [(0, 1)] * 2, {}),
    "near the smallest float": (lambda x: 1e-310 * x[0], [(0, 1)] * 2, {}),
    "all the decades": (lambda x: 10 ** (600 * x[0] - 300), [(0, 1)] * 2, {}),
    "vast ranges": (lambda p: p["a"] / 1e300, {"a": Float(-1e300, 1e300), "b": Float(1e-300, 1e300, log=True)}, {}),
    "ten thousand labels": (
        lambda p: p["x"] + int(p["c"][-1]) / 10,
        LINE | {"c": Choice([f"compound_of_the_library_{i}" for i in range(10_000)], unit="mL")},
        {},
    ),
    "decades": (lambda x: 10 ** (30 * x[0] + x[1]), [(0, 1)] * 2, {}),
    "only choices": (
        lambda p: len(repr(p)),
        {"a": Choice([None, True, (1, 2), 250, len]), "b": Choice(range(40)), "held": Int(3, 3)},
        {},
    ),
    "mixture": (lambda x: x[0] * x[1], [(0, 1)] * 3, {"constraints": ["x0 + x1 + x2 == 1", lambda x: x[0] < 0.9]}),
    "names that clash": (
        lambda p: {"value": p["trial"], "state": 1},
        {"trial": Float(1, 1.5, log=True), "source": Int(1, 10**20), "finished": Float(0, 1, step=0.25)},
        {},
    ),
    "four objectives": (
        lambda x: {"a": x[0], "b": x[0] + x[1], "c": x[1], "d": 1, "e": x[0]},
        [(0, 1)] * 2,
        {"objectives": {"a": "min", "b": "max", "c": "min", "d": "max"}, "constraints": "0.1 <= e <= 0.9"},
    ),
}


def pictures(page):
    return [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall(r'base64,([^"]*)', page)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_studies_make_a_whole_page(told, case):
    objective, space, options = AWKWARD[case]
    study = told(objective, space, 14, **options)
    study.drop(3)
    study.begin(study.trials[0].point)
    page = Report(study).html()
    assert "1 dropped and 1 pending" in page
    assert bool(pictures(page)) == (case != "all failed")


def test_trials_outside_todays_space_are_listed_but_never_best(told):
    study = told(lambda p: p["x"], LINE | {"kind": Choice(["a", "b", "c"])}, 30)
    study.change_space({"x": Float(0.5, 1), "kind": Choice(["a", "b"])})
    report = Report(study)
    assert f"in trial {study.best.number}," in report.answers["What is the best setting?"]
    assert report.html().count('<tr class="infeasible"') == sum(not trial.feasible for trial in study.trials) > 0


def test_extreme_values_are_modelled_and_drawn_in_their_unit(told):
    report = Report(told(lambda x: 1e308 * x[0], [(0, 1)] * 2, 20))
    assert report.answers["Which parameters matter?"].startswith("Mostly x0 (100%)")
    assert report.figures["slices"].axes[0].get_ylabel() == "value / 1e+307"
    assert not re.search(r"\b(inf|nan)\b", " ".join(report.answers.values()))


def test_a_models_reasons_and_spend_are_shown():
    with MockProvider(lambda call: advice({"x": 0.25})) as mock:
        llm = gasbfo.LLM("local", base_url=mock.url, api_key="sk-secret")
        result = gasbfo.minimize(lambda p: (p["x"] - 0.25) ** 2, LINE, 14, seed=0, llm=llm)
    page = Report(result.study).html()
    assert "Low values nearby." in page
    assert f"{result.usage.tokens:,} tokens" in page
    assert "sk-secret" not in page


def test_figures_are_the_pages_and_leave_matplotlib_alone(told, tmp_path):
    before = dict(matplotlib.rcParams)
    report = Report(told(lambda p: p["$a^"] + p["b"], {"$a^": Float(0, 1), "b": Float(0, 1, unit=r"$\x$")}, 12))
    assert list(report.figures) == ["progress", "predictions", "importance", "slices", "landscape"]
    assert len(pictures(report.html())) == 2 * 5  # wide and narrow
    assert dict(matplotlib.rcParams) == before
    report.figures["slices"].savefig(tmp_path / "slices.png")
    assert (tmp_path / "slices.png").read_bytes().startswith(b"\x89PNG")
    assert r"b [$\x$]" in report.figures["slices"]._repr_svg_()


def test_a_notebook_gets_the_page_in_a_frame():
    frame = Report(gasbfo.Study(LINE))._repr_html_()
    assert frame.count("<") == 2
    assert "no trial has finished" in html.unescape(frame)


def test_a_long_table_keeps_the_best_and_the_latest(told, monkeypatch):
    monkeypatch.setattr(trials, "MOST_ROWS", 4)
    study = told(lambda p: p["x"], LINE, 30)
    listed = re.findall(r'<tr[^>]*><td class="n">(\d+)<', Report(study).html())
    assert set(map(int, listed)) == {*np.argsort([trial.value for trial in study.trials])[:2], 28, 29}


def test_no_other_file_is_overwritten(tmp_path):
    study = gasbfo.Study(LINE, storage=tmp_path / "s.db")
    assert study.report() == study.report() == tmp_path / "s.html"
    (tmp_path / "s.html").write_text("mine")
    with pytest.raises(FileExistsError, match="is not a report"):
        study.report()
    with pytest.raises(ValueError, match="the study itself"):
        study.report(tmp_path / "s.db")
    with pytest.raises(ValueError, match=r"must end in \.html"):
        study.report(tmp_path / "results.csv")
    with pytest.raises(FileNotFoundError, match="no folder"):
        study.report(tmp_path / "missing" / "s.html")
    assert (tmp_path / "s.html").read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["s.db", "s.html"]


def test_the_command_changes_nothing_and_needs_no_constraint_functions(told, tmp_path, capsys):
    path = tmp_path / "s.db"
    study = told(lambda p: p["x"], LINE, 10, storage=path, constraints=lambda p: p["x"] > 0.1)
    before = path.read_bytes()
    assert main(["report", str(path), "--json", "-o", str(tmp_path / "out.html")]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == {"report": str(tmp_path / "out.html"), "answers": Report(study).answers}
    assert path.read_bytes() == before
    assert main(["report", str(tmp_path / "none.db")]) == 1
    assert "no study at" in capsys.readouterr().err


def test_watch_follows_a_study_until_it_is_stopped(tmp_path):
    study, page = gasbfo.Study(LINE, storage=tmp_path / "s.db"), tmp_path / "s.html"

    def wait_for(text):
        deadline = time.monotonic() + 120
        while not (page.exists() and text in page.read_text("utf-8")):
            assert watcher.poll() is None and time.monotonic() < deadline
            time.sleep(0.05)

    with subprocess.Popen([sys.executable, "-m", "gasbfo", "report", study.path, "--watch"]) as watcher:
        try:
            wait_for("data-reload=")
            study.tell({"x": 0.5}, 12.25)
            wait_for("value = 12.25")
            with study.owner() as owner:
                study.ask(owner=owner)
                wait_for("live: 1 trial is running")
            wait_for("no trial is running")  # though nothing in the study's file has changed
        finally:
            watcher.send_signal(signal.SIGTERM)
    assert watcher.returncode == 0
    assert "data-reload=" not in page.read_text("utf-8")
