"""Pages, figures and a benchmark's files are whole or absent, and replace only our own."""

import errno
import html
import io
import os

import pytest
from matplotlib.figure import Figure

import gasbfo
from gasbfo.bench.cell import Cell, Results
from gasbfo.bench.experiments import Experiment
from gasbfo.cli import main
from gasbfo.report import Report

LINE = {"x": gasbfo.Float(0, 1)}
RELEASED = (
    '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n<meta name="generator" content="gasbfo">\n'
)
RELEASED += "</head>\n<body>An old report</body>\n</html>"
BENCH_FILES = ["convergence.png", "report.md", "runs.csv", "traces.csv"]


@pytest.fixture
def fill_disk(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    return lambda: monkeypatch.setattr(os, "fsync", full)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "page",
    [
        "<h1>My site</h1>",
        '<p>Reports hold <meta name="generator" content="gasbfo">.</p>',
        f'<!doctype html><iframe srcdoc="{html.escape(RELEASED)}"></iframe>',
        f"<!doctype html><html><body>{RELEASED}</body></html>",
        f"{RELEASED}\n<p>My notes</p>",
    ],
)
def test_an_unrelated_page_is_kept(tmp_path, capsys, page):
    study, index = gasbfo.Study(LINE, storage=tmp_path / "s.db"), tmp_path / "index.html"
    index.write_text(page)
    (tmp_path / "link.html").symlink_to(index)
    for name, options in (("index.html", []), ("link.html", []), ("index.html", ["--watch"])):
        assert main(["report", str(study.path), "-o", str(tmp_path / name), *options]) == 1
        assert "index.html exists and is not a report" in capsys.readouterr().err
    assert index.read_text() == page


@pytest.mark.parametrize("page", [RELEASED, RELEASED.replace("\n", "\r\n"), ""])
def test_our_own_page_or_an_empty_file_is_replaced(tmp_path, page):
    path = tmp_path / "index.html"
    path.write_text(page, newline="")
    for _ in range(2):
        assert "no trial has finished" in gasbfo.Study(LINE).report(path).read_text()


@pytest.fixture(scope="module")
def report(told):
    return Report(told(lambda p: p["x"], LINE, 3))


@pytest.mark.parametrize("kind", ["png", "pdf", "svg", "eps", "jpg", "tiff", "webp"])
def test_a_figure_replaces_only_a_figure_of_ours(report, tmp_path, kind):
    figure, path = report.figures["progress"], tmp_path / f"plot.{kind}"
    Figure().savefig(path)
    theirs = path.read_bytes()
    with pytest.raises(FileExistsError, match="is not a figure"):
        figure.savefig(path)
    assert path.read_bytes() == theirs
    path.unlink()
    figure.savefig(path, dpi=20)
    figure.savefig(str(path), dpi=30)
    path.write_bytes(b"A document that embeds " + path.read_bytes())
    with pytest.raises(FileExistsError):
        figure.savefig(path)


def test_savefig_keeps_matplotlibs_ways(report, tmp_path):
    figure, stream = report.figures["progress"], io.BytesIO()
    figure.savefig(tmp_path / "bare")
    figure.savefig(tmp_path / "named.dat", format="pdf")
    figure.savefig(stream, format="png")
    assert (tmp_path / "bare.png").read_bytes()[:4] == stream.getvalue()[:4] == b"\x89PNG"
    assert (tmp_path / "named.dat").read_bytes().startswith(b"%PDF")


def test_a_full_disk_leaves_pages_and_figures_as_they_were(report, tmp_path, fill_disk):
    writers = {"html": report.write, "png": report.figures["progress"].savefig}
    for kind, write in writers.items():
        write(tmp_path / f"old.{kind}")
    before = contents(tmp_path)
    fill_disk()
    for name in ("old", "new"):
        for kind, write in writers.items():
            with pytest.raises(OSError, match=f"No space.*{name}.{kind}"):
                write(tmp_path / f"{name}.{kind}")
    assert contents(tmp_path) == before


@pytest.fixture
def bench(tmp_path):
    """A benchmark's results, and their report."""
    analysis, results = pytest.importorskip("gasbfo.bench.analysis.report"), Results(tmp_path)
    for method in ("gas-bfo", "random"):
        results.save(Cell("p", method, 2, 0, 0.0, values=[[2.0], [1.0]], feasible=[True] * 2, cpu=[1.0] * 2))
    return results, analysis.Report(Experiment("a test", ["p"], ["gas-bfo", "random"], [2], 1, ["leads"]), results)


@pytest.mark.parametrize("name", BENCH_FILES)
def test_a_benchmark_replaces_only_its_own_files(bench, tmp_path, name):
    folder = tmp_path / "out"
    assert bench[1].write(folder) == bench[1].write(folder)
    assert sorted(path.name for path in folder.iterdir()) == BENCH_FILES
    (folder / name).write_text("# Mine\n\nproblem,method\n")
    before = contents(folder)
    with pytest.raises(FileExistsError, match=name):
        bench[1].write(folder)
    assert contents(folder) == before


def test_an_unmarked_plot_is_ours_only_if_our_report_shows_it(bench, tmp_path):
    folder = bench[1].write(tmp_path / "out").parent
    Figure().savefig(folder / "convergence.png")
    bench[1].write(folder).unlink()
    Figure().savefig(folder / "convergence.png")
    with pytest.raises(FileExistsError):
        bench[1].write(folder)


def test_a_cell_replaces_only_a_cell(bench, tmp_path):
    path = next(tmp_path.glob("cells/p/random/*.json"))
    path.write_text('{"mine": 1}')
    with pytest.raises(ValueError, match="not a benchmark cell"):
        bench[0].save(Cell("p", "random", 2, 0))
    assert path.read_text() == '{"mine": 1}'


def test_a_full_disk_leaves_a_benchmarks_files_as_they_were(bench, tmp_path, fill_disk):
    results, found = bench
    found.write(tmp_path / "out")
    before = contents(tmp_path)
    fill_disk()
    for seed in (0, 1):
        with pytest.raises(OSError, match="No space"):
            results.save(Cell("p", "random", 2, seed))
    for folder in ("out", "new"):
        with pytest.raises(OSError, match="No space"):
            found.write(tmp_path / folder)
    assert contents(tmp_path) == before
