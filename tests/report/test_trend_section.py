"""Trends beside the data, on the page."""

from gasbfo import Avoid, Choice, Float, Study, Trend
from gasbfo.advice.suggestions import checked, record
from gasbfo.report import Report
from gasbfo.report.sections.trends import MOST_PANELS

QUESTION = "Did the advice pay?"
HOSTILE = "<script>$x^{$</script>"


def test_a_source_of_trends_alone_is_judged_by_them(told):
    labels = [HOSTILE, *(f"CC(C)C1=CC(C(C)C)=CC(C(C)C)=C1{i}" for i in range(21))]
    space = {"t": Float(20, 150, unit="K"), "ligand": Choice(labels)}
    said = [Trend("t", {40: -1, 140: 1}, note=HOSTILE), Trend("ligand", dict.fromkeys(labels, 0.5), 0.1)]
    study = told(lambda p: -p["t"], space, 25)
    with study._history.writing() as change:
        opinions = [checked(study.space, each, "model:m") for each in [*said, Avoid({"t": (100, 150)})]]
        record(change, study._history, opinions)
    report = Report(study)
    verdicts = "2 trends and 1 region to avoid (1 borne out, 1 refuted, 1 untested)"
    assert report.answers[QUESTION] == f"“model:m” gave {verdicts}."
    page = report.html()
    assert "(model-labelled)" in page and "avoid t = 100 to 150" in page
    assert HOSTILE not in page and "Trials bought" not in page
    (panel,) = report.figures["trends numbers model:m"].axes
    observed = next(line for line in panel.lines if line.get_label() == "observed").get_ydata()
    assert (panel.get_title("left"), panel.get_xlabel()) == ("borne out", "t [K]")
    assert observed[0] < 0 < observed[1]
    (panel,) = report.figures["trends labels model:m"].axes
    assert len({label.get_text() for label in panel.get_yticklabels()}) == 12


def test_trends_show_before_any_trial_and_after_the_space_has_changed():
    space = {name: Float(0, 1) for name in "abcd"}
    study = Study(space, guesses=[Trend(name, {0: 0, 1: 1}) for name in "abc"] + [Trend("d", {0: 0, 1: 1}, by="Bo")])
    study.change_space({"b": Choice(["x", "y"]), "c": Float(0.1, 1, log=True), "d": Choice([0, 0.5, 2])})
    report = Report(study)
    assert report.answers[QUESTION] == "“guess” gave 3 trends (3 untested). “guess:Bo” gave 1 trend (untested)."
    assert "no longer in the space" in report.html()


def test_many_trends_get_a_bounded_number_of_panels():
    said = [Trend("a", {0: 0, 1: 1}, by=str(i)) for i in range(MOST_PANELS + 6)]
    report = Report(Study({"a": Float(0, 1)}, guesses=said))
    assert report.answers[QUESTION] == "30 sources gave 30 trends (30 untested)."
    assert sum(chart.name.startswith("trends") for chart in report._charts) == MOST_PANELS
