"""What `import gasbfo` offers, and what it loads."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from doc_blocks import ROOT

import gasbfo
from gasbfo.extras import needs_extra

PLAIN_RUN = """
space = {"x": gasbfo.Float(0, 1), "n": gasbfo.Int(1, 9), "kind": gasbfo.Choice(["a", "b"])}
print(gasbfo.minimize(lambda p: p["x"] * p["n"], space, budget=25, seed=0, storage="study.db"))
[getattr(gasbfo, name) for name in gasbfo.__all__]
"""


def libraries_loaded(code, folder):
    """The installed distributions that a new interpreter has imported after `code`."""
    script = f"import sys; before = set(sys.modules); import gasbfo\n{code}\nprint('\\n', *set(sys.modules) - before)"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True)
    owners = packages_distributions()
    names = [name for module in output.splitlines()[-1].split() for name in owners.get(module, [])]
    return {name.lower().replace("_", "-") for name in names} - {"gasbfo"}


def test_the_import_loads_no_library(tmp_path):
    assert libraries_loaded("", tmp_path) == set()


def test_a_plain_run_loads_no_optional_library(tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    optional = {re.match(r"[\w-]+", line)[0] for extra in project["optional-dependencies"].values() for line in extra}
    loaded = libraries_loaded(PLAIN_RUN, tmp_path)
    # SciPy imports all of NumPy, whose `testing` takes pytest along wherever that is installed.
    ours = loaded - libraries_loaded("import scipy.spatial", tmp_path)
    assert "msgspec" in ours
    assert ours & {*optional, "torch"} == set()


def test_every_public_name_exists():
    assert [getattr(gasbfo, name).__name__ for name in dir(gasbfo)] == sorted(gasbfo.__all__)
    assert not hasattr(gasbfo, "minimise")


def test_a_missing_library_names_its_extra():
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[llm\]"'), needs_extra("llm"):
        import a_library_that_is_not_installed  # noqa: F401
