import numpy as np
import pandas as pd
import pytest

from gasbfo import Choice, Float, Study

LABELS = [f"s{i}" for i in range(40)]
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"polarity": RNG.random(40), "noise": RNG.random(40)}, index=LABELS)
BLIND_PLACE = (40 - 10) / (10 + 1)  # the expected `mean_place` of labels drawn at random


def loss(point):
    return (TABLE.polarity[point["solvent"]] - 0.7) ** 2


def search(descriptors, count=12, seed=0, **options):
    study = Study({"solvent": Choice(LABELS, descriptors=descriptors)}, seed=seed, **options)
    for _ in range(count):
        trial = study.ask()
        study.tell(trial, loss(trial.params))
    return study


def points(study):
    return [trial.point for trial in study.trials]


def mean_place(descriptors):
    """How many labels are better than the best of ten trials."""
    losses = np.array([loss({"solvent": label}) for label in LABELS])
    return np.mean([(losses < search(descriptors, 10, seed).best.value).sum() for seed in range(6)])


def test_a_result_informs_similar_labels_that_were_never_tried():
    assert mean_place(TABLE) < BLIND_PLACE / 2
    study = search(TABLE)
    untried = [{"solvent": label} for label in LABELS if {"solvent": label} not in points(study)]
    assert np.corrcoef(study.predict(untried).mean, list(map(loss, untried)))[0, 1] > 0.8


@pytest.mark.parametrize(
    "table",
    [
        TABLE.sample(frac=1, random_state=0)[["noise", "polarity"]],
        TABLE.assign(polarity=32 + 1800 * TABLE.polarity),
        TABLE.assign(**{f"copy {i}": (i - 24.5) * TABLE.noise for i in range(50)}),
        TABLE.assign(constant=7.0, empty=np.nan, supplier="somebody"),
    ],
    ids=["shuffled", "other units", "fifty copies", "useless columns"],
)
def test_the_form_of_the_table_does_not_change_the_search(table):
    assert points(search(table)) == points(search(TABLE))


def test_hundreds_of_correlated_columns_with_empty_cells_do_not_drown_a_useful_one():
    rng = np.random.default_rng(1)
    echoes = TABLE.noise.to_numpy()[:, None] + 0.03 * rng.standard_normal((40, 300))
    echoes[rng.random(echoes.shape) < 0.02] = np.nan
    wide = pd.concat([TABLE, pd.DataFrame(echoes, index=LABELS)], axis=1)
    assert mean_place(wide) < BLIND_PLACE / 2


def test_a_missing_label_is_refused_by_name():
    with pytest.raises(ValueError, match=r"'solvent'.*'s7'"):
        search(TABLE.drop("s7"))


def test_a_resumed_run_is_exact_and_needs_no_outside_file(tmp_path):
    file, path = tmp_path / "solvents.csv", tmp_path / "s.db"
    TABLE.to_csv(file)
    unbroken = points(search(file, 12))
    search(file, 5, storage=path)
    file.unlink()
    search(file, 3, storage=path)
    search(None, 3, storage=path)
    assert Study.open(path).ask().point == unbroken[-1]


def test_descriptors_can_be_added_to_a_stored_study_and_removed(tmp_path):
    search(None, 6, storage=tmp_path / "s.db")
    study = search(TABLE, 1, storage=tmp_path / "s.db")
    assert Study.open(study.path).space.parameters["solvent"].descriptors.names == ("polarity", "noise")
    study.change_space({"solvent": Choice(LABELS)})
    assert (Study.open(study.path).space.parameters["solvent"].descriptors, len(study.trials)) == (None, 7)


def test_every_strain_searches_a_described_conditional_choice_beside_numbers():
    space = {"x": Float(0, 1), "y": Float(0, 1), "wet": Choice([True, False])}
    study = Study(space | {"solvent": Choice(LABELS, descriptors=TABLE, when={"wet": True})}, seed=0, budget=45)
    for _ in range(45):
        p = (trial := study.ask()).params
        study.tell(trial, (p["x"] - 0.3) ** 2 + (p["y"] - 0.6) ** 2 + (loss(p) if p["wet"] else 0.2))
    assert study.best.value < 0.005
    assert {"surveyor", "local"} <= {trial.source for trial in study.trials}
    assert "numerical fault" not in study.result().guards
