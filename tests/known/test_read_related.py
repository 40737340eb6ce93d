"""Earlier studies and tables, under a new study's names."""

import pickle
import sqlite3
from contextlib import closing

import numpy as np
import optuna
import pytest

from gasbfo import Choice, Float, Int, Study
from gasbfo.known.points import EMPTY
from gasbfo.known.read_related import MOST_RELATED, read_one, related_sources

SPACE = {"temp": Float(40, 120, unit="°C"), "solvent": ["DMF", "THF"]}
ROWS = [{"temp": 80.5, "solvent": "THF", "yield": 61.5}, {"temp": 40.0, "solvent": "DMF", "yield": 20.0}]
POINTS = {"temp": [80.5, 40.0], "solvent": ["THF", "DMF"]}


def read_related(sources, definition):
    return [read_one(name, source, definition) for name, source in related_sources(sources)]


def read(source, space=SPACE, objectives=None, **options):
    return read_one("old", source, Study(space, objectives=objectives or {"yield": "max"}, **options).definition)


def points_of(related):
    columns = related.points.columns.items()
    return {name: [None if code == EMPTY else values[code] for code in codes] for name, (values, codes) in columns}


def study_of(rows, space=SPACE, objectives=None, **options):
    study = Study(space, objectives=objectives or {"yield": "max"}, **options)
    for row in rows:
        study.tell({k: v for k, v in row.items() if k in space}, {k: v for k, v in row.items() if k not in space})
    return study


def optuna_study(results, **options):
    study = optuna.create_study(**options)
    distributions = {
        "temp": optuna.distributions.FloatDistribution(0, 200),
        "solvent": optuna.distributions.CategoricalDistribution(["THF", "DMF"]),
        "stirring": optuna.distributions.IntDistribution(1, 5),
    }
    for row, result in zip(ROWS * 2, results, strict=False):
        params = {"temp": row["temp"], "solvent": row["solvent"], "stirring": 2}
        study.add_trial(optuna.trial.create_trial(params=params, distributions=distributions, **result))
    return study


def test_every_form_of_a_study_gives_the_same(tmp_path):
    study = study_of([*ROWS, {"temp": 50, "solvent": "DMF", "yield": np.nan}], storage=tmp_path / "old.db")
    study.ask()
    study.export_table(tmp_path / "old.csv", decimal=",")
    study.export_table(tmp_path / "old.xlsx")
    result, stored = study.result(estimate=False), (tmp_path / "old.db").read_bytes()
    files = [tmp_path / "old.db", str(tmp_path / "old.csv"), tmp_path / "old.xlsx"]
    for source in [study, result, pickle.loads(pickle.dumps(result)), study.to_frame(), *files]:
        related = read(source)
        assert related.points.to_plain() == read(ROWS).points.to_plain()
        assert points_of(related) == POINTS
        assert related.losses["yield"].tolist() == [-61.5, -20]
        assert related.feasible.tolist() == [True, True]
        assert related.notes in [(f"Rows left out: 1 failed, 1 {state}.",) for state in ("pending", "without a result")]
    assert (tmp_path / "old.db").read_bytes() == stored


def test_sources_get_readable_names_that_differ(tmp_path):
    columns, stored = {"temp": [50], "yield": [1]}, Study(SPACE, storage=tmp_path / "may.db")
    sources = ["a/r.csv", "b/r.csv", stored, Study(SPACE), ROWS, columns, optuna_study([], study_name="june")]
    names = ["r.csv", "r.csv (2)", "may.db", "study 4", "table 5", "table 6", "june", "study 8"]
    assert [name for name, _ in related_sources([*sources, optuna_study([])])] == names
    assert related_sources(ROWS) == [("table 1", ROWS)]
    assert related_sources(columns) == [("table 1", columns)]
    assert related_sources([columns, columns]) == [("table 1", columns), ("table 2", columns)]
    assert related_sources({"a": ROWS, "b": columns, "c": "r.csv"}) == [("a", ROWS), ("b", columns), ("c", "r.csv")]
    assert related_sources(None) == related_sources([]) == related_sources({}) == []
    with pytest.raises(ValueError, match=f"the limit is {MOST_RELATED}"):
        related_sources(["r.csv"] * (MOST_RELATED + 1))


def test_a_further_parameter_a_missing_one_wider_bounds_and_an_unknown_label():
    theirs = {"Temp": Float(0, 200), "solvent": ["thf", "water"], "stirring": Int(1, 5)}
    rows = [
        {"Temp": 150, "solvent": "water", "stirring": 1, "cost": 3},
        {"Temp": 50, "solvent": "thf", "stirring": 2, "cost": 4},
    ]
    related = read(study_of(rows, theirs, {"cost": "min"}), SPACE | {"hours": Int(1, 9)})
    assert points_of(related) == {"temp": [150, 50], "solvent": ["water", "THF"]}
    assert related.losses["yield"].tolist() == [3, 4]
    assert related.notes == (
        "Its 'cost' was taken for 'yield'.",
        "It minimised its 'cost', so that counts as good.",
        "It lacks 'hours'.",
        "Its further parameters are ignored: 'stirring'.",
        "Its 'temp' is beyond this study's bounds in 1 row, still used.",
        "Its 'solvent' has other labels: 'water'.",
    )


def test_a_constant_study_one_row_and_none_are_kept():
    sources = [study_of([row | {"yield": 5} for row in ROWS]), ROWS[:1], Study(SPACE), optuna_study([])]
    related = read_related(sources, Study(SPACE, objectives={"yield": "max"}).definition)
    assert [each.losses["yield"].tolist() for each in related] == [[-5, -5], [-61.5], [], []]
    assert len(related[3].points) == 0
    assert "It has no result that can be used." in related[2].notes


def test_a_studys_labels_stay_apart():
    labels = ["CO", "Co", "none", 1.0, (8, 4)]
    study = study_of([{"x": label, "yield": 1} for label in labels], {"x": Choice(labels)})
    assert points_of(read(study, {"x": Choice(["CO", 1])})) == {"x": ["CO", "Co", "none", 1, {"tuple": [8, 4]}]}


def test_values_without_a_place_cost_the_row_or_the_parameter():
    theirs = {"rate": Float(0, 1), "depth": Choice(["deep", 3]), "temp": Float(0, 400, unit="K")}
    rows = [{"rate": rate, "depth": "deep", "temp": 300, "yield": rate} for rate in (0, 0.5, 1)]
    related = read(study_of(rows, theirs), SPACE | {"rate": Float(0.1, 1, log=True), "depth": Int(1, 9)})
    assert points_of(related) == {"rate": [0.5, 1]}
    assert related.notes[:3] == (
        "Its 'temp' is in K and not in °C, so it is not used.",
        "Its 'rate' is not a number above 0 in 1 row, left out for that.",
        "Its 'depth' is not a finite number in 3 rows, so it is not used.",
    )


def test_inactive_and_empty_cells_are_empty():
    space = {"booster": ["tree", "linear"], "eta": Float(0.01, 1, log=True, when={"booster": ["tree"]})}
    table = {"booster": ["linear", "tree", "tree"], "eta": [0, 0.1, "n/a"], "yield": [1, 2, 3]}
    assert points_of(read(table, space))["eta"] == [None, 0.1, None]


def test_optuna_studies_and_their_frames():
    pruned = {"value": 99, "state": optuna.trial.TrialState.PRUNED}
    broken = {"value": 20, "system_attrs": {"constraints": [0.5]}}
    study = optuna_study([{"value": 61.5}, broken, pruned, {"value": np.inf}], direction="maximize")
    for source in (study, study.trials_dataframe(), study.trials_dataframe(multi_index=True)):
        assert points_of(read(source)) == POINTS
        assert read(source).losses["yield"].tolist() == [-61.5, -20]
    related = read(study, objectives={"loss": "min"})
    assert related.losses["loss"].tolist() == [-61.5, -20]
    assert related.feasible.tolist() == [True, False]
    assert related.notes[-1] == "Rows left out: 1 pruned, 1 without a result."


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_several_objectives_go_by_name_or_else_by_position():
    study = optuna_study([{"values": [1, 2]}], directions=["minimize", "maximize"])
    goals = {"yield": "max", "cost": "min"}
    assert {name: loss.tolist() for name, loss in read(study, objectives=goals).losses.items()} == {
        "yield": [1],
        "cost": [-2],
    }
    study.set_metric_names(["waste", "Yield"])
    np.testing.assert_equal(read(study, objectives=goals).losses, {"yield": [-2], "cost": [np.nan]})
    with pytest.raises(ValueError, match="old shares no objective: it has 'waste', 'Yield'"):
        read(study, objectives={"purity": "max"})


def test_partly_measured_rows_and_our_constraints():
    table = {
        "temp": [50, 60, 70, 80],
        "yield": [1, None, 3, None],
        "cost": [None, 2, 3, None],
        "purity": [80, None, 99, 0],
    }
    related = read(
        table, objectives={"yield": "max", "cost": "min"}, constraints=["purity >= temp + 25", "mass < 1", "cost < 3"]
    )
    np.testing.assert_equal(related.losses, {"yield": [-1, np.nan, -3], "cost": [np.nan, 2, 3]})
    assert related.feasible.tolist() == [True, True, False]


def test_optunas_named_constraints():
    study = optuna_study([{"value": 1, "constraints": {"heat": excess}} for excess in (0, 0.5)])
    assert read(study).feasible.tolist() == read(study.trials_dataframe()).feasible.tolist() == [True, False]


def test_a_studys_own_verdict():
    study = study_of(ROWS, constraints=["yield >= 50"])
    assert read(study).feasible.tolist() == read(study.to_frame()).feasible.tolist() == [True, False]
    assert read(study_of([ROWS[0] | {"temp": 150}])).feasible.tolist() == [True]


@pytest.mark.parametrize(
    "text",
    [
        "trial,temp,solvent,yield,state\n0,80.5,THF,61.5,pending\n1,40,DMF,20,complete\n2,50,DMF,9,running\n",
        "Yield by temp and solvent\nsolvent;mixed\n\n"
        "Run;SOLVENT;Temp [°C];Conversion\n1;thf;80,5;61,5\n\n2;DMF;40;20\n3;DMF;50;\n",
        "number,value,params_temp,params_solvent,params_n,state\n0,61.5,80.5,THF,1,COMPLETE\n1,20,40,DMF,2,COMPLETE\n"
        "2,?,?,DMF,3,FAIL\n",
        "solvent,temp,yield\nTHF,80.5,61.5\nDMF,40,20\nTotal,120.5,81.5\n",
        "temp solvent yield\n80.5 THF 61.5\n40 DMF 20\n50 DMF failed\n",
    ],
)
def test_files_are_read_as_sheets_are(tmp_path, text):
    (tmp_path / "old.csv").write_text(text)
    related = read(tmp_path / "old.csv", SPACE | {"hours": Int(1, 9)})
    assert points_of(related) == POINTS
    assert related.losses["yield"].tolist() == [-61.5, -20]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,yield\n1,2,3", "old.csv shares no parameter with this study: it has 'a', 'b', 'yield'"),
        ("temp,a,b\n1,2,3", "there is no column 'yield' among 'temp', 'a', 'b'"),
        ("temp [K],yield\n300,1", "is in K, but the study's unit is °C"),
        ("temp,yield\n50,1\nhot,2", "old.csv, row 3, column 'temp': 'hot' is not a number"),
        ("temp,yield\n50,1\n60,trace", "row 3, column 'yield': 'trace' is not a number"),
        ("temp,yield,state\n50,1,done\n60,2,odd", "row 3, column 'state': it is not clear whether 'odd' has a result"),
    ],
)
def test_a_bad_file_is_refused_by_place(tmp_path, text, message):
    (tmp_path / "old.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "old.csv")


def test_what_is_no_related_study_is_refused_by_name(tmp_path):
    study = Study(SPACE, storage=tmp_path / "new.db")
    for source in (study, tmp_path / "new.db"):
        with pytest.raises(ValueError, match=r"new\.db is this study itself"):
            read_related(source, study.definition)
    with pytest.raises(ValueError, match="old shares no parameter with this study: it has 'x'"):
        read(Study({"x": (0, 1)}))
    with pytest.raises(TypeError, match="old must be a study"):
        read(7)
    for name in ("gone.db", "gone.csv"):
        with pytest.raises(FileNotFoundError, match=name):
            read(tmp_path / name)
    with closing(sqlite3.connect(tmp_path / "optuna.db")) as db:
        db.execute("CREATE TABLE trial_params (param_id)")
    for source in (tmp_path / "optuna.db", "sqlite:///optuna.db"):
        with pytest.raises(ValueError, match=r"optuna\.load_study"):
            read(source)
