"""The page in headless Chromium, at a desktop's and a phone's width, in light and dark."""

import io
import json
import re
import shutil
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import gasbfo
from gasbfo import Choice, Float
from gasbfo.report import Report

pytestmark = pytest.mark.needs(program="chromium")

OFFLINE = "--disable-background-networking --disable-component-update --disable-sync --disable-quic --disable-gpu"
VIEWS = [(1200, "light"), (1200, "dark"), (360, "light"), (360, "dark")]
MARKUP = '</td></script><b id="made">"&amp;{{7*7}}$\\x$'
LONG = "turbine_stage_one_rotor_blade_"
HEAT, SPEED = "חום", "سرعة"
SQUARE = {"a": Float(0, 1), "b": Float(0, 1)}

# Each figure's texts as they are shown: the picture that the browser chose, laid out at the size that it gave it.
FIGURE_TEXTS = """() => [...document.images].map((image) => {
  const bytes = Uint8Array.from(atob(image.currentSrc.split(",")[1]), (char) => char.charCodeAt(0));
  const svg = new DOMParser().parseFromString(new TextDecoder().decode(bytes), "image/svg+xml").documentElement;
  svg.style = `width: ${image.width}px; height: ${image.height}px`;
  document.body.append(svg);
  const frame = svg.getBoundingClientRect(), scale = image.width / svg.viewBox.baseVal.width;
  const texts = [...svg.querySelectorAll("text")].map((text) => {
    const box = text.getBoundingClientRect();
    const outside = Math.max(
      frame.left - box.left, box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom);
    return {text: text.textContent, size: scale * parseFloat(getComputedStyle(text).fontSize), outside};
  });
  svg.remove();
  return texts;
})"""
# Where on the screen each of these pieces of an element's text begins, as (line, x).
PLACES = """(element, pieces) => pieces.map((piece) => {
  const nodes = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), range = new Range();
  while (!nodes.nextNode().data.includes(piece));
  const start = nodes.currentNode.data.indexOf(piece);
  range.setStart(nodes.currentNode, start);
  range.setEnd(nodes.currentNode, start + 1);
  const box = range.getBoundingClientRect();
  return [Math.round(box.top / 8), box.left];
})"""


def hostile():
    """The paper's strategy without a model, on names and messages that are markup."""
    space = {MARKUP: Float(-1, 1, note=MARKUP, unit=MARKUP), "kind": Choice([MARKUP, "plain"]), "y": Float(-1, 1)}
    study = gasbfo.Study(space, seed=0, budget=30, strategy="paper", description=MARKUP)
    for _ in range(30):
        trial = study.ask()
        study.tell(trial, 100 * trial.point[MARKUP] ** 2 + trial.point["y"])
    region = {"centre": [0.5, 0.25, 0.5], "lengthscale": 0.2, "weight": 1, "rationale": f"Because {MARKUP}"}
    study.record("field", {"source": "model", "hypothesis": MARKUP, "regions": [region]}, 30)
    study.record("guard", {"guard": "hallucination", "count": 61, "checks": 100})
    study.fail(study.trials[0].point | {"y": 0}, f"Error {MARKUP}\n{MARKUP}")
    return study


def front(told):
    """Two objectives, long names, infeasible trials, and a program that fails in colour."""

    def objective(p):
        a, b, _ = p.values()
        if b > 0.75:
            raise RuntimeError(f"\x1b[1;31mthe command exited with code {2 + (a > 0.5)}\x1b[0m (in runs/{b * 999:.0f})")
        return {"drag": a + b, "lift": a, "mass": a}

    space = {f"{LONG}leading_radius": Float(0, 1), f"{LONG}trailing_radius": Float(0, 1)}
    space["solver"] = Choice([f"conjugate_gradient_with_{name}" for name in ("jacobi", "ilu", "multigrid")])
    return told(objective, space, 40, objectives={"drag": "min", "lift": "max"}, constraints="mass <= 0.8")


def single():
    """One trial, a hair's breadth inside a constraint, with names that are written right to left."""
    space = {HEAT: Float(0, 1), SPEED: Float(0, 1)}
    study = gasbfo.Study(space, budget=1, constraints=f"{HEAT} + {SPEED} <= 0.99999995")
    study.tell({HEAT: 0.33336996, SPEED: 0.66662996}, 7)
    return study


def plateau():
    study = gasbfo.Study(SQUARE)
    for point, value in zip(np.random.default_rng(0).random((20, 2)), [5, 4, 3, *[2e-13] * 16, 1e-13], strict=True):
        study.tell(point, value)
    return study


@pytest.fixture(scope="module")
def reports(told, tmp_path_factory):
    """By name: a study, its report and that page's address."""
    infeasible = told(lambda p: {"value": p["a"] + p["b"], "cost": 3}, SQUARE, 20, constraints="cost <= 2")
    studies = {"hostile": hostile(), "front": front(told), "single": single(), "plateau": plateau()}
    folder, made = tmp_path_factory.mktemp("pages"), {}
    for name, study in (studies | {"infeasible": infeasible}).items():
        report = Report(study)
        made[name] = study, report, report.write(folder / f"{name}.html").as_uri()
    return made


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE.split())


@pytest.fixture(scope="module", params=VIEWS, ids=lambda view: f"{view[0]}px-{view[1]}")
def tab(browser, request):
    width, theme = request.param
    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(
        viewport={"width": width, "height": 700}, color_scheme=theme, offline=True, permissions=permissions
    ) as context:
        yield context.new_page()


@pytest.fixture
def show(tab, reports):
    """Opens a page by name, and returns its study. No page may log an error or ask for another file."""
    faults = []
    listeners = {
        "console": lambda message: faults.append(message.text),
        "pageerror": lambda error: faults.append(error),
        "request": lambda request: request.is_navigation_request() or faults.append(request.url),
    }

    def open_page(name):
        if tab.url != reports[name][2]:
            tab.goto(reports[name][2])
        return reports[name][0]

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


def texts(tab):
    return [[each["text"] for each in figure] for figure in tab.evaluate(FIGURE_TEXTS)]


def luminance(colour):
    linear = (np.array(colour[:3], dtype=float) / 255) ** 2.2
    return float(linear @ [0.2126, 0.7152, 0.0722])


def test_it_opens_offline_with_every_figure(tab, show, reports):
    show("hostile")
    widths = tab.evaluate("[...document.images].map((image) => image.naturalWidth)")
    assert len(widths) == len(reports["hostile"][1].figures) >= 6
    assert min(widths) > 300
    addresses = tab.evaluate(
        "['src', 'srcset', 'href'].flatMap((name) =>"
        " [...document.querySelectorAll(`[${name}]`)].map((each) => each.getAttribute(name).slice(0, 5)))"
    )
    assert all(address.startswith(("#", "data:")) for address in addresses)


def test_names_logs_and_rationales_stay_text(tab, show):
    show("hostile")
    tab.locator("#trials tbody tr").first.click()
    assert MARKUP in json.loads(tab.locator("#trials pre").inner_text())
    assert tab.locator("#made").count() == 0
    for text in (f"Error {MARKUP}\n{MARKUP}", f"Because {MARKUP}", f"{MARKUP} [{MARKUP}]"):
        assert text in tab.text_content("body")


def test_the_table_sorts_by_number(tab, show):
    values = sorted(trial.value for trial in show("hostile").trials if trial.value is not None)
    for expected in (values, values[::-1]):
        tab.locator("#trials th button").nth(1).click()
        titles = tab.locator("#trials td:nth-child(2)").evaluate_all("(cells) => cells.map((cell) => cell.title)")
        assert titles == [*map(repr, expected), ""]


def test_without_a_model_nothing_hallucinates(tab, show):
    show("hostile")
    assert "hallucinat" not in tab.text_content("body")
    assert "pull overruled" in tab.inner_text("#guards")


@pytest.mark.parametrize("name", ["hostile", "front"])
def test_figures_are_legible_and_nothing_is_clipped(tab, show, name):
    show(name)
    drawn = [text for figure in tab.evaluate(FIGURE_TEXTS) for text in figure]
    assert [text for text in drawn if text["size"] < 10 or text["outside"] > 1] == []
    overflowing = "(all) => all.filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.innerText)"
    assert tab.locator("html, nav, section, .short, .short td, .sortable th").evaluate_all(overflowing) == []
    last = tab.locator("#trials tbody td").last
    last.scroll_into_view_if_needed()
    expect(last).to_be_in_viewport()
    expect(tab.locator("#trials tbody tr").last.locator("td").first).to_be_in_viewport()


def test_page_and_figures_follow_the_theme(tab, show):
    show("front")
    dark = tab.evaluate("matchMedia('(prefers-color-scheme: dark)').matches")
    for part in ("header", "#progress img"):
        pixels = np.array(Image.open(io.BytesIO(tab.locator(part).screenshot())).convert("L"))
        assert np.median(pixels) < 50 if dark else np.median(pixels) > 230
        assert np.ptp(pixels) > 150
    pairs = tab.locator("#trials tbody td:first-child").evaluate_all(
        "(cells) => cells.map((cell) => getComputedStyle(cell)).map((look) => [look.color, look.backgroundColor])"
    )
    for pair in pairs:
        dim, bright = sorted(luminance(re.findall(r"\d+", colour)) for colour in pair)
        assert (bright + 0.05) / (dim + 0.05) >= 4.5


def test_a_point_of_the_front_is_copied_in_full_precision(tab, show):
    study = show("front")
    for place in (0, -1):
        tab.locator("#pareto tbody tr").nth(place).locator("td").first.click()
        copy = tab.locator("#pareto > .copyable button")
        copy.click()
        expect(copy).to_have_text("Copied")
        assert json.loads(tab.evaluate("navigator.clipboard.readText()")) == study.pareto[place].point
    whole = json.loads(tab.text_content("#pareto details pre"))
    assert whole == {str(trial.number): trial.point for trial in study.pareto}


def test_infeasible_rows_differ_in_word_sign_and_colour(tab, show):
    study = show("front")
    rows = tab.locator("#trials tbody tr").evaluate_all(
        "(rows) => rows.map(({innerText, cells: [cell]}) => [innerText.includes('infeasible'),"
        " getComputedStyle(cell, '::before').content, getComputedStyle(cell).backgroundColor])"
    )
    complete = [(trial.feasible, row) for trial, row in zip(study.trials, rows, strict=True) if trial.metrics]
    met, broke = ([row for feasible, row in complete if feasible == wanted] for wanted in (True, False))
    assert broke and all(said for said, _, _ in broke)
    for trait in range(3):
        assert not {row[trait] for row in met} & {row[trait] for row in broke}


def test_exit_codes_are_separate_causes_and_colour_codes_are_gone(tab, show):
    show("front")
    causes = tab.locator("#failures tbody td:first-child").all_inner_texts()
    assert sorted(cause.partition(" (")[0] for cause in causes) == [f"the command exited with code {n}" for n in (2, 3)]
    assert not re.search(r"\x1b|31m|\[0m", tab.text_content("body"))


def test_long_names_with_a_common_start_stay_apart(tab, show):
    show("front")
    _, _, importance, slices, *_ = texts(tab)
    for figure in (importance, slices):
        assert [sum(word in text for text in figure) for word in ("leading", "trailing")] == [1, 1]
    assert [sum(word in text for text in slices) for word in ("jacobi", "ilu", "multigrid")] == [1, 1, 1]


def test_no_infeasible_point_is_starred(tab, show):
    show("infeasible")
    drawn = [text for figure in texts(tab) for text in figure]
    assert sum(bool(re.fullmatch(r"trial \d+, infeasible", text)) for text in drawn) == 2  # slices and landscape
    assert not any("best" in text for text in drawn)
    assert "best trial" not in tab.inner_text("#influence")
    assert tab.locator("tr.best").count() == 0


def test_a_last_gain_of_1e_13_is_no_progress(tab, show):
    show("plateau")
    assert tab.inner_text("#progress .answer").startswith("No: ")


def test_the_values_shown_meet_the_constraint(tab, show):
    show("single")
    for part in ("nav a >> nth=0", "#best .answer", "#best tbody", "#trials tbody"):
        heat, speed = map(float, re.findall(r"0\.[36]\d+", tab.inner_text(part)))
        assert heat + speed <= 0.99999995


def test_one_trial_is_singular(tab, show):
    show("single")
    text = tab.inner_text("body")
    assert "The budget of 1 evaluation is spent" in text
    assert not re.findall(r"\b1 (?:best |finished |other )?[a-z]+s\b", text)


def test_right_to_left_names_leave_the_line_in_order(tab, show):
    show("single")
    tab.locator("#trials tbody tr").click()
    for part in ("#best .answer", "#trials pre"):
        places = tab.locator(part).evaluate(PLACES, [HEAT, "0.333", SPEED, "0.666"])
        assert all(a < b for a, b in pairwise(places))


def test_a_watched_page_keeps_the_readers_view(tab, told, tmp_path):
    study = told(lambda p: np.nan, SQUARE, 60)  # no figures yet, so that some will appear above the reader
    path = Report(study).write(tmp_path / "page.html", reload=0.2)
    tab = tab.context.new_page()
    tab.add_init_script("every = setInterval; setInterval = (f) => (look = f)")  # the test says when it is time
    tab.goto(path.as_uri())
    tab.locator("#trials th button").first.dblclick()
    tab.locator("#trials tbody tr").nth(3).locator("td").first.click()
    tab.evaluate("trials.scrollIntoView(); scrollBy(0, 40); trials.querySelector('.table').scrollTop = 300")
    view = """[Math.round(trials.getBoundingClientRect().top), trials.querySelector('.table').scrollTop,
        trials.querySelector('[aria-sort]').ariaSort, trials.querySelector('pre').textContent]"""
    before = tab.evaluate(view)
    study.tell([0.5, 0.5], 12.25)
    Report(study).write(path, reload=0.2)
    for _ in range(2):
        with tab.expect_event("load"):
            tab.evaluate("void every(look, 100)")
    assert "value = 12.25" in tab.inner_text("#best")
    assert tab.evaluate(view) == before
    tab.close()


def test_only_a_study_with_a_running_trial_is_live(tab, tmp_path):
    study, path = gasbfo.Study(SQUARE, storage=tmp_path / "s.db"), tmp_path / "s.html"

    def header():
        tab.goto(Report(study).write(path, reload=600).as_uri())
        return tab.inner_text("header")

    study.ask()  # by hand
    assert "live" not in header()
    with study.owner() as owner:
        study.ask(owner=owner)
        assert "live: 1 trial is running" in header()
        path.write_text(re.sub(r'datetime="\d{4}', 'datetime="2001', path.read_text()))  # as after a killed watch
        tab.reload()
        assert "live" not in tab.inner_text("header")
    assert "live" not in header()
