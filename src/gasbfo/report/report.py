"""The report: its sections in order, as a page and as figures."""

import base64
import hashlib
import html
import os
import secrets
from datetime import datetime
from functools import cached_property
from importlib.resources import files
from pathlib import Path

import jinja2
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from gasbfo.report import blocks, words
from gasbfo.report.facts import Facts
from gasbfo.report.figures import canvas
from gasbfo.report.sections import advice, best, bounds, colony, failures, field, goals, influence, progress, trials
from gasbfo.store.sheets import plain_text
from gasbfo.study.view import StudyView

QUESTIONS = (
    best.section,
    progress.section,
    influence.section,
    bounds.section,
    failures.section,
    goals.front,
    goals.constraints,
    trials.section,
    colony.section,
    field.section,
    advice.section,
    advice.guards,
)
MARK = '<meta name="generator" content="gasbfo">'


class Report:
    """What a study has found at this moment. In a notebook it displays as the page."""

    def __init__(self, study: StudyView) -> None:
        if not isinstance(study, StudyView):
            raise TypeError(f"Report takes a Study, such as Study.open(path) or result.study, not {study!r:.80}")
        self._facts = Facts(study)

    @cached_property
    def _sections(self) -> list[blocks.Section]:
        with threadpool_limits(1):  # the matrices are small, and the study may be running beside us
            return [section for question in QUESTIONS if (section := question(self._facts))]

    @property
    def answers(self) -> dict[str, str]:
        """Each question of the page, with its short answer."""
        return {section.question: section.answer for section in self._sections}

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """The page's figures by name, such as "progress". They are yours to restyle and save."""
        charts = [block for section in self._sections for block in section.blocks if isinstance(block, blocks.Chart)]
        with canvas.style():
            return {chart.name: chart.draw() for chart in charts}

    def html(self, *, reload: float | None = None) -> str:
        """The page. With `reload`, a browser reads it again every so many seconds."""
        assets = {name: (files(__package__) / f"page.{name}").read_text("utf-8") for name in ("html", "css", "js")}
        pages = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
        pages.filters["image"] = lambda chart: f"data:image/svg+xml;base64,{_base64(canvas.svg(chart.draw()).encode())}"
        with canvas.style():
            page = pages.from_string(assets["html"]).render(
                mark=MARK,
                css=assets["css"],
                script=assets["js"],
                script_hash=_base64(hashlib.sha256(assets["js"].encode()).digest()),
                facts=self._facts,
                words=words,
                sections=self._sections,
                reload=reload,
                now=datetime.now().astimezone(),
            )
        return plain_text(page)

    def write(self, path: str | os.PathLike[str] | None = None, *, reload: float | None = None) -> Path:
        """Write the page, and return its path: by default beside the study's file, or else report.html."""
        target = self._target(path)
        page = self.html(reload=reload)
        draft = target.with_name(f".gasbfo-{secrets.token_hex(8)}")  # so that a browser never reads half a page
        try:
            draft.write_text(page)
            draft.replace(target)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(target)) from error
        finally:
            draft.unlink(missing_ok=True)
        return target

    def _target(self, path: str | os.PathLike[str] | None) -> Path:
        stored = self._facts.path
        default = stored.with_suffix(".html") if stored else Path("report.html")
        target = Path(default if path is None else path).expanduser().resolve()
        if target == stored:
            raise ValueError(f"{target} is the study itself. Name another file for the report.")
        if target.suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"{target}: a report's name must end in .html.")
        if not target.parent.is_dir():
            raise FileNotFoundError(f"There is no folder {target.parent}.")
        if path is None and target.exists() and MARK.encode() not in target.read_bytes():
            raise FileExistsError(f"{target} exists and is not a report. Name a file to write.")
        return target

    def _repr_html_(self) -> str:
        frame = 'title="Report" sandbox="allow-scripts" style="width:100%;height:48em;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html())}"></iframe>'


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
