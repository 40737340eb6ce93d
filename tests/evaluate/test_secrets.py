"""Keys reach no store, log, report or prompt."""

import os
from functools import partial
from pathlib import Path
from urllib.parse import quote

import pytest

import gasbfo
from gasbfo.cli import main
from gasbfo.redaction import blank

KEY = "sk-test-4f9Qz/Xw81+LmNb72Kd0Vh5"
BOX = [(-1, 1)] * 2

pytestmark = pytest.mark.usefixtures("own_folder")


def leaks(text):
    return [KEY[i : i + 12] for i in range(len(KEY) - 11) if KEY[i : i + 12] in text]


def test_a_key_in_an_exception_is_nowhere(monkeypatch, caplog, capsys):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)

    def objective(x):
        number = gasbfo.current_trial().number
        if number == 0:
            raise RuntimeError(f"401 for Bearer {KEY}") from ValueError(KEY)
        return {"reply": KEY} if number == 1 else x @ x

    result = gasbfo.minimize(objective, BOX, budget=4, storage="s.db", description=f"Calls the API with {KEY}.")
    study = result.study
    study.fail(study.begin([0.5, 0.5]), OSError(KEY))
    study.tell([0.25, 0.5], 1, message=KEY)
    study.record("note", {"calls": [{"header": KEY}]})
    study.guess([0.1, 0.1], note=KEY)
    assert result.trials[0].message == "RuntimeError: 401 for Bearer [key]"
    assert main(["status", "s.db"]) == main(["export", "s.db"]) == 0
    stored = Path("s.db").read_bytes().decode("latin-1")
    texts = [stored, study.report().read_text(), study.prompt(), str(result), caplog.text, capsys.readouterr().out]
    assert [leaks(text) for text in texts] == [[]] * 6


def test_a_key_that_only_a_worker_has(caplog):
    def objective(x):
        os.environ["HF_TOKEN"] = KEY
        raise RuntimeError(KEY)

    result = gasbfo.minimize(objective, BOX, budget=1, timeout=60)
    assert result.trials[0].message == "RuntimeError: [key]"
    assert not leaks(caplog.text)


def test_a_key_of_the_study_files_environment(capsys):
    Path("job.sh").write_text('echo "refused: $SOLVER_TOKEN" >&2; exit 1')
    run = 'run.command = "sh job.sh"\nrun.env.SOLVER_TOKEN = "only-in-the-file-93"'
    Path("study.toml").write_text(f"budget = 1\nparameters.x = {{ low = 0, high = 1 }}\n{run}")
    assert main(["run"]) == 1
    assert "refused: [key]" in capsys.readouterr().out
    assert b"only-in-the-file" not in Path("study.db").read_bytes()


@pytest.mark.parametrize("name", ["AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "GH_TOKEN", "my_apikey", "DB_PASS", "KEY_2"])
@pytest.mark.parametrize("spelling", [KEY, KEY[:20], KEY[-20:], quote(KEY, safe="")])
def test_secrets_by_other_names_and_in_other_spellings(monkeypatch, name, spelling):
    monkeypatch.setenv(name, f"{KEY}\n")
    assert blank(f"got <{spelling}>") == "got <[key]>"


def test_a_password_inside_an_address(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://lab:hunter22@localhost/runs")
    assert blank("no route to postgres://lab:hunter22@localhost/") == "no route to postgres://lab:[key]@localhost/"


def test_ordinary_settings_and_labels_are_left_alone(monkeypatch, tmp_path):
    ordinary = {"TOKEN_LIMIT": "100000", "KEY_FILE": str(tmp_path), "TOKENIZER": "bert-base", "API_KEY": "none"}
    for name, value in (ordinary | {"DB_PASSWORD": "mariadb"}).items():
        monkeypatch.setenv(name, value)
    assert blank(str(ordinary)) == str(ordinary)
    study = gasbfo.Study(
        {"engine": gasbfo.Choice(["sqlite", "duckdb", "mariadb"])}, guesses=gasbfo.Guess({"engine": "mariadb"})
    )
    assert study.ask().params == {"engine": "mariadb"}


def test_what_is_stored_of_an_objective_holds_no_argument_that_may_be_a_key():
    gasbfo.minimize(partial(lambda x, key: 1, key=KEY), BOX, budget=1, storage="s.db")
    command = ["sh", "-c", "echo 1", KEY]
    Path("study.toml").write_text(f"budget = 1\nparameters.x = {{ low = 0, high = 1 }}\nrun.command = {command}")
    assert main(["run"]) == 0
    assert not leaks((Path("s.db").read_bytes() + Path("study.db").read_bytes()).decode("latin-1"))
