"""An installed copy, with no extra, runs the README's first example outside the checkout."""

import subprocess
import sys

import pytest
from doc_blocks import ROOT, blocks

pytestmark = pytest.mark.install


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--outdir", folder, cwd=ROOT)  # by way of the source archive
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_works(source, tmp_path):
    programs = tmp_path / "venv" / "bin"
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=tmp_path)
    pip = [sys.executable, "-m", "pip", "--python", programs / "python"]
    run(*pip, "install", "--no-compile", source(tmp_path), cwd=tmp_path)

    example = blocks(ROOT / "README.md")[0] + "print(result.nfev, gasbfo.__file__)"
    evaluations, home = run(programs / "python", "-c", example, cwd=tmp_path).splitlines()[-1].split(maxsplit=1)
    assert int(evaluations) > 0
    assert home.startswith(str(tmp_path))

    run(programs / "gasbfo", "init", cwd=tmp_path)  # its template is a data file in the package
    assert (tmp_path / "study.toml").exists()
