"""The page in headless Chromium."""

import html
import json
import re
import subprocess

import pytest

import gasbfo
from gasbfo import Choice, Float
from gasbfo.report import Report

pytestmark = pytest.mark.needs(program="chromium")

MARKUP = '</td></script><b id="made">"&amp;{{7*7}}$\\x$'

# Shows the report in a frame, does what a reader would, and writes down what it saw.
READER = """<!doctype html><iframe src="report.html" width="1100" height="800"></iframe><pre id="seen"></pre><script>
const frame = document.querySelector("iframe"), seen = {loads: 0};
frame.onload = () => {
  const page = frame.contentDocument, table = page.querySelector("#trials table");
  const column = () => [...table.tBodies[0].rows].map((row) => row.cells[1].title || row.cells[1].textContent);
  if (++seen.loads === 1) {
    seen.text = page.body.textContent;
    seen.made = page.querySelectorAll("#made").length;
    seen.images = [...page.images].map((image) => image.naturalWidth);
    seen.addresses = [...page.querySelectorAll("[src], [href]")].map(
      (each) => (each.getAttribute("src") ?? each.getAttribute("href")).slice(0, 5));
    seen.overflows = page.documentElement.scrollWidth > page.documentElement.clientWidth;
    for (const direction of ["up", "down"]) {
      table.querySelectorAll("button")[1].click();
      seen[direction] = column();
    }
  } else seen.reloaded = column();
  document.querySelector("#seen").textContent = JSON.stringify(seen);
};
</script>"""


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    space = {MARKUP: Float(-1, 1, note=MARKUP, unit=MARKUP), "kind": Choice([MARKUP, "plain"]), "y": Float(-1, 1)}
    study = gasbfo.Study(space, seed=0, budget=30, strategy="paper", description=MARKUP)
    for _ in range(30):
        trial = study.ask()
        study.tell(trial, 100 * trial.point[MARKUP] ** 2 + trial.point["y"])
    region = {"centre": [0.5, 0.25, 0.5], "lengthscale": 0.2, "weight": 1, "rationale": f"Because {MARKUP}"}
    study.record("field", {"source": "model", "hypothesis": MARKUP, "regions": [region]}, 30)
    study.fail(study.trials[0].point | {"y": 0}, f"Error {MARKUP}\n{MARKUP}")
    report = Report(study)
    report.write(folder / "report.html", reload=2)
    (folder / "reader.html").write_text(READER)
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --disable-component-update"
    flags += " --allow-file-access-from-files --enable-logging=stderr --virtual-time-budget=3000 --dump-dom"
    command = ["chromium", *flags.split(), f"--user-data-dir={folder / 'profile'}", (folder / "reader.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True)
    seen = json.loads(html.unescape(re.search(r'<pre id="seen">(.*?)</pre>', shown.stdout, re.S)[1]))
    return study, report, seen, shown.stderr


def test_it_opens_offline_with_every_figure_and_no_error(opened):
    _, report, seen, log = opened
    assert len(seen["images"]) == len(report.figures) >= 6
    assert min(seen["images"]) > 300
    assert all(address.startswith(("#", "data:")) for address in seen["addresses"])
    assert not seen["overflows"]
    assert ":CONSOLE" not in log


def test_names_logs_and_rationales_stay_text(opened):
    seen = opened[2]
    assert seen["made"] == 0
    for text in (f"Error {MARKUP}\n{MARKUP}", f"Because {MARKUP}", f"{MARKUP} [{MARKUP}]"):
        assert text in seen["text"]


def test_the_table_sorts_by_number_and_stays_sorted_when_a_live_page_reloads(opened):
    study, _, seen, _ = opened
    values = sorted(trial.value for trial in study.trials if trial.value is not None)
    assert [float(text) for text in seen["up"][:-1]] == values
    assert seen["down"] == [*seen["up"][-2::-1], ""]
    assert seen["reloaded"] == seen["down"]
