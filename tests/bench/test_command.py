import sys

import pandas as pd
import pytest
from provider_mocks import MockProvider

from gasbfo.bench.experiments import EXPERIMENTS
from gasbfo.bench.methods.catalogue import get_method
from gasbfo.bench.problems.catalogue import PROBLEMS
from gasbfo.cli import main

MINE = """
import os
from gasbfo.bench.problems.problem import on_unit_box

def bowl(seed):
    return on_unit_box(lambda u: ((u - 0.3) ** 2).sum(), 2)

def walk(run, step=0.1):
    run.start()
    while True:
        run.value(0.3 + step * run.rng.normal(size=run.d))

def crash(run):
    run.start()
    raise RuntimeError("singular matrix")

def die(run):
    os._exit(3)
"""
TINY = "--problems branin2 --budgets 12 --seeds 2 --tables-only"


@pytest.fixture
def bench(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "my_bench.py").write_text(MINE)

    def command(line, code=0):
        returned, printed = main(["bench", *line.split()]), "".join(capsys.readouterr())
        assert returned == code, printed
        return printed

    return command


def test_list_names_everything_that_the_experiments_use(bench):
    listed = bench("list")
    for name, experiment in EXPERIMENTS.items():
        assert name in listed
        assert set(experiment.problems) <= set(PROBLEMS)
        assert all(get_method(method).about in listed for method in experiment.methods)


def test_the_papers_full_design_is_one_command(bench):
    race = EXPERIMENTS["race"]
    assert (len(race.problems), len(race.methods), race.budgets, race.seeds) == (12, 14, (150, 400, 900), 30)
    printed = bench("run paper --dry-run --llm openai:gpt-4o --problems hartmann6 --seeds 1 --methods opro gas-bfo")
    assert "6 cells use openai:gpt-4o: roughly" in printed


@pytest.mark.parametrize(
    ("caps", "quoted"),
    [
        ("", "at most 2,000,000 tokens and $10.00 in all."),
        ("--max-tokens inf", "at most $10.00 in all."),
        ("--max-tokens inf --max-cost inf", "No cap limits them."),
    ],
)
def test_the_quote_names_the_caps_that_are_in_force(bench, caps, quoted):
    assert quoted in bench(f"run race {TINY} --dry-run --llm openai:gpt-4o --methods opro {caps}")


def test_a_run_resumes_by_cell_and_reruns_one_method(bench):
    assert "4 cells to run" in bench(f"run peers {TINY} --methods gas-bfo random")
    assert "0 cells to run" in bench(f"run peers {TINY} --methods gas-bfo random")
    assert "2 cells to run" in bench(f"run peers {TINY} --methods gas-bfo random --seeds 3")
    again = bench(f"run peers {TINY} --methods gas-bfo --rerun")
    assert "2 cells to run" in again
    assert "Lead of gas-bfo at 12 evaluations" in again


def test_an_anytime_method_runs_once_for_all_budgets(bench):
    printed = bench(f"run peers {TINY} --methods random bfo --budgets 12 20")
    assert "6 cells to run" in printed
    assert "8 of 8 cells are stored" in printed


def test_a_users_problem_and_method_get_a_report(bench, tmp_path):
    bench("run race --problems my_bench:bowl --methods my_bench:walk+step=0.01 random --budgets 20 --seeds 3")
    folder = tmp_path / "bench-results" / "race"
    gaps = pd.read_csv(folder / "runs.csv").groupby("method").gap.max()
    assert gaps["my_bench:walk+step=0.01"] < 1e-3 < gaps["random"]
    assert "Time to target against my\\_bench:walk+step=0.01" in (folder / "report.md").read_text()
    assert {path.name for path in folder.glob("*.png")} == {"convergence.png", "survival.png"}


def test_a_crash_is_reported_and_tried_again(bench):
    for _ in range(2):
        printed = bench(f"run peers {TINY} --methods my_bench:crash random", code=1)
        assert "Runs that crashed" in printed
        assert "RuntimeError: singular matrix" in printed
    assert "2 cells to run" in printed


def test_a_dead_worker_costs_one_cell(bench):
    printed = bench(f"run peers {TINY} --methods my_bench:die my_bench:walk --workers 2 --seeds 1", code=1)
    assert "2 of 2 cells are stored" in printed
    assert "my_bench:walk" not in printed.partition("Runs that crashed")[2].partition("\n\n")[0]


def test_cells_run_on_dask(bench):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        printed = bench(f"run peers {TINY} --methods bfo random --dask {cluster.scheduler_address}")
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) >= 4
    assert "4 of 4 cells are stored" in printed


def test_a_hosted_model_is_not_paid_without_consent(bench, monkeypatch):
    with MockProvider(lambda call: "[0.25, 0.75]") as provider:
        line = f"run race {TINY} --budgets 11 --methods opro random --llm {provider.host('anthropic', monkeypatch)}"
        assert "Pass --yes" in bench(line, code=1)
        assert not provider.calls
        assert "opro@anthropic:" in bench(f"{line} --yes")
        assert len(provider.calls) == 2


def test_an_empty_folder_gives_an_empty_report(bench):
    assert "0 of " in bench("report all")


def test_a_damaged_cell_is_named(bench, tmp_path):
    bench(f"run peers {TINY} --methods bfo")
    next(tmp_path.rglob("budget12-seed1.json")).write_text("{")
    assert "budget12-seed1.json is not a benchmark cell" in bench(f"report peers {TINY} --methods bfo", code=1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("peer", "'peers'"),
        ("peers --problems hartman6", "'hartmann6'"),
        ("peers --methods cobyka", "'cobyqa'"),
        ("peers --methods nowhere:f", "Cannot load the method"),
        ("peers --methods tpe+workers", "name=value"),
        ("peers --methods tpe+wrokers=2", "wrokers"),
        ("peers --methods gas-bfo+agnets=2", "agnets"),
        ("peers --methods gas-bfo+workers=0", "workers"),
        ("peers --methods opro", "--llm"),
        ("peers --problems builtins:str", "must return a Problem"),
        ("peers --budgets 0", "--budgets"),
        ("peers --seeds 1000000", "--seeds"),
        ("peers --llm openai:gpt-4o --effort great", "effort must be one of"),
        ("peers --llm openai:gpt-4o --settings seed=1", "--settings must be JSON"),
        ("peers --llm openai:gpt-4o --settings [1]", "dict of plain values"),
        ("peers --max-cost 1", "--max-cost needs --llm"),
        ("peers --llm openai:gpt-4o --timeout 0", "timeout must be from"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(bench, tmp_path, line, message):
    assert message in bench(f"run {line}", code=1)
    assert not (tmp_path / "bench-results").exists()
