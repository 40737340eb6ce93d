"""The section on a calibration."""

import numpy as np
from curves import SD, SPACE, TRUTH, decay, run

import gasbfo
from gasbfo import Match
from gasbfo.report.facts import Facts
from gasbfo.report.picture import images, style
from gasbfo.report.sections import fit


def test_long_curves_tables_and_numbers_give_a_small_section():
    times, short = np.linspace(0, 5, 100_000), np.array([[0.0, 1, 2], [3, 4, 5]])
    measured = decay(TRUTH, times) + np.random.default_rng(0).normal(0, SD, len(times))
    measured[[5, 77_777]] = np.nan, 1.0
    matches = {
        "$long$": Match(measured, at=times),
        "table": Match(decay(TRUTH, short), errors=SD),
        "start": Match(2.0),
    }
    study = gasbfo.Study(SPACE | {"idle": (0.0, 1.0)}, objectives=matches, seed=0)
    assert fit.section(Facts(study)) is None
    run(study, 14, lambda p: {"$long$": decay(p, times), "table": decay(p, short), "start": p["height"]})
    section = fit.section(Facts(study))
    chart, curves, numbers, intervals, _ = section.blocks
    assert section.answer == "They cannot pin down idle."
    assert [[row[0] for row in table.rows] for table in (curves, numbers)] == [["$long$", "table"], ["start"]]
    assert [row[-1].text for row in intervals.rows] == ["", "", "undetermined"]
    with style():
        figure = chart.draw()
        assert figure.axes[1].lines[1].get_ydata().max() > 0.9  # the one outlier is among the residuals drawn
        assert len(repr(images(figure))) < 300_000
