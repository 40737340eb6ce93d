import numpy as np
import pandas as pd
import pytest

from gasbfo.bench.analysis.report import Report
from gasbfo.bench.analysis.table import Table
from gasbfo.bench.cell import Cell, Results
from gasbfo.bench.experiments import Experiment


@pytest.fixture
def results(tmp_path):
    return Results(tmp_path)


def store(results, problem, method, values, seed=0, **fields):
    rows = [None if value is None else np.atleast_1d(value).astype(float).tolist() for value in values]
    defaults = {"optimum": 0.0, "feasible": [row is not None for row in rows], "cpu": [1.0] * len(rows)}
    results.save(Cell(problem, method, len(rows), seed, values=rows, **defaults | fields))


def report(results, methods, budgets, *analyses, model=None):
    return Report(Experiment("a test", ["p", "q"], methods, budgets, 2, analyses), results, model)


def test_leads_are_floored_geometric_means_on_shared_seeds(results):
    for problem, method, gaps in [
        ("p", "default", [1, 100]),
        ("p", "tpe", [4]),
        ("p", "cobyqa", [2, 3200]),
        ("q", "default", [1e-9]),
        ("q", "tpe", [0.5]),
        ("q", "cobyqa", [1e-4]),
    ]:
        for seed, gap in enumerate(gaps):
            store(results, problem, method, [gap], seed)
    (table,) = report(results, ["default", "tpe", "cobyqa"], [1], "leads").tables
    assert table.frame.loc["p"].to_dict() == pytest.approx({"gap": 10, "tpe": 4, "cobyqa": 8, "best peer": 4})
    assert table.frame.loc["q", ["tpe", "best peer"]].tolist() == pytest.approx([500, 1])
    assert "2x, level or ahead on 2 of 2" in table.note


def test_half_the_budget_meets_the_start_of_a_longer_run(results):
    store(results, "p", "default", [2])
    store(results, "p", "tpe", [9, 6, 0])
    (table,) = report(results, ["default", "tpe"], [1, 2], "halves").tables
    assert table.frame.tpe["p"] == pytest.approx(3)


def test_gaps_under_constraints_failures_noise_and_several_objectives(results):
    store(results, "p", "default", [0, None, 7, 5], feasible=[False, False, True, True])
    store(results, "p", "tpe", [0] * 4, feasible=[False] * 4)
    store(results, "q", "default", [1, 2, 3, 4], recommended=3.0)
    store(results, "q", "tpe", [(1, 0), None, (0, 1), (5, -5)], reference=(2, 2), optimum=4.0)
    found = report(results, ["default", "tpe"], [4])
    assert list(found.runs.gap) == [5, 7, 3, 0.25]
    assert list(found.runs.failures) == [1, 0, 0, 1]
    assert [table.title for table in found.tables] == ["Runs with no feasible point"]


def test_without_an_optimum_gaps_are_to_the_best_stored_value(results):
    store(results, "p", "default", [5], optimum=None)
    store(results, "p", "bfo", [4, 3], optimum=None)
    found = report(results, ["default"], [1])
    assert (list(found.runs.gap), list(found.tables[0].frame.value)) == ([2], ["3"])


def test_speedup_counts_rounds_of_workers(results):
    store(results, "p", "default", [9] * 7 + [2])
    store(results, "p", "default+workers=4", [9] * 8 + [2] * 8)
    (table,) = report(results, ["default+workers=4", "default"], [8, 16], "speedup").tables
    assert table.frame["share of the time"]["median"] == 3 / 8


def test_retention_is_the_share_of_the_improvement_over_the_design(results, tmp_path):
    store(results, "p", "gas-bfo", [10] * 10 + [2])
    store(results, "p", "gas-bfo+dropout=0.4+latency=2", [10] * 10 + [4])
    found = report(results, ["gas-bfo", "gas-bfo+dropout=0.4+latency=2"], [11], "retention")
    assert found.tables[0].frame["loss 0.4"]["gas-bfo", 2] == 75
    assert "retention.png" in found.write(tmp_path / "report").read_text()


def test_wins_and_quality_per_dollar(results):
    notes = {"prompt_tokens": 250_000, "completion_tokens": 50_000, "replies": 10, "unusable": 1}
    store(results, "p", "gas-bfo@m", [1], notes=notes, wall=6.0)
    store(results, "p", "bo-ei", [4], wall=2.0)
    _, wins, cost = report(results, ["gas-bfo", "bo-ei"], [1], "quality", "cost", model="m").tables
    assert wins.frame["all"].to_dict() == {"gas-bfo@m": 1, "bo-ei": 0}
    columns = ["dollars", "quality per dollar", "wall over bo-ei", "unusable replies"]
    assert cost.frame.loc["gas-bfo@m", columns].tolist() == pytest.approx([2, 0.75 / 2, 3, 0.1])


def test_the_margin_is_over_the_strongest_rival_and_counts_the_evaluations_that_match_the_baseline(results):
    for method, values in {"gas-bfo": [9, 4, 1], "bo-ei": [9, 9, 5], "tpe": [4, 4, 4]}.items():
        store(results, "p", method, values)
        store(results, "q", method, [2 if method == "gas-bfo" else 1] * 3)
    (table,) = report(results, ["gas-bfo", "bo-ei", "tpe"], [3], "margins").tables
    assert table.frame.to_numpy().tolist() == [["tpe", 75, 2], ["bo-ei", -100, np.inf]]


def test_variants_differ_by_seed(results):
    for method, gaps in {"gas-bfo": [0, 10], "no-guard": [2, 12], "bfo-gp": [5]}.items():
        for seed, gap in enumerate(gaps):
            store(results, "p", method, [gap], seed)
    (table,) = report(results, ["gas-bfo", "no-guard", "bfo-gp"], [1], "variants").tables
    assert table.frame.difference.tolist()[1:] == ["2 (2 to 2)", "5"]
    assert table.frame.solved.tolist() == [1, 0, 0]


def test_a_cell_without_evaluations_is_still_a_row_of_every_analysis(results, tmp_path):
    store(results, "p", "gas-bfo", [3, 1])
    results.save(Cell("p", "tpe", 2, 0, error="the process died"))
    results.save(Cell("q", "tpe", 2, 0, error="the process died"))
    found = report(results, ["gas-bfo", "tpe"], [2], "leads", "quality", "margins", "survival", "variants", "cost")
    assert list(found.runs.gap[:2]) == [1, 3]
    assert found.write(tmp_path / "report").read_text().count("the process died") == 2
    assert len(pd.read_csv(tmp_path / "report" / "traces.csv")) == 6


def test_text_stays_text():
    table = Table("t", pd.DataFrame({"error": ["<b>|\x1b[2J\nx"]}))
    assert "\x1b" not in table.text() + table.markdown()
    assert r"\<b\>\|" in table.markdown()
