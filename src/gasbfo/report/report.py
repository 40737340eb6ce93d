"""The report: its sections in order, as a page and as figures."""

import base64
import hashlib
import html
import os
from datetime import datetime
from functools import cached_property
from importlib.resources import files
from pathlib import Path

import jinja2
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from gasbfo import wording
from gasbfo.report import blocks, picture, standing, text, words
from gasbfo.report.facts import Facts
from gasbfo.report.saving import save_page
from gasbfo.report.sections import (
    advice,
    best,
    bounds,
    cheaper,
    colony,
    failures,
    field,
    fit,
    goals,
    influence,
    known,
    predictions,
    progress,
    trials,
)
from gasbfo.result import Readable
from gasbfo.store.sheets import plain_text

QUESTIONS = (
    best.section,
    fit.section,
    progress.section,
    cheaper.section,
    predictions.section,
    known.section,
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


class Report:
    """What a study has found at this moment. In a notebook it displays as the page."""

    def __init__(self, study: Readable) -> None:
        if not isinstance(study, Readable):
            raise TypeError(f"Report takes a Study, such as Study.open(path) or result.study, not {study!r:.80}")
        self._facts = Facts(study)

    @cached_property
    def _sections(self) -> list[blocks.Section]:
        with threadpool_limits(1):  # the matrices are small, and the study may be running beside us
            return [section for question in QUESTIONS if (section := question(self._facts))]

    @property
    def _charts(self) -> list[blocks.Chart]:
        return [block for section in self._sections for block in section.blocks if isinstance(block, blocks.Chart)]

    @property
    def answers(self) -> dict[str, str]:
        """Each question of the page, with its short answer."""
        return {section.question: text.clean(section.answer) for section in self._sections}

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """The page's figures by name, such as "progress". They are yours to restyle and save."""
        with picture.style():
            return {chart.name: chart.draw() for chart in self._charts}

    @cached_property
    def _images(self) -> dict[str, picture.Images]:
        with picture.style():
            return {chart.name: picture.images(chart.draw()) for chart in self._charts}

    def html(self, *, reload: float | None = None) -> str:
        """The page. With `reload`, a browser reads it again every so many seconds."""
        assets = {name: (files(__package__) / f"page.{name}").read_text("utf-8") for name in ("html", "css", "js")}
        pages = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
        pages.filters |= {
            "text": text.markup,
            "isolated": text.isolated,
            "clean": text.clean,
            "prose": text.prose,
            "cut": text.cut,
        }
        page = pages.from_string(assets["html"]).render(
            css=assets["css"],
            script=assets["js"],
            script_hash=base64.b64encode(hashlib.sha256(assets["js"].encode()).digest()).decode(),
            facts=self._facts,
            words=words,
            standing=standing,
            wording=wording,
            sections=self._sections,
            images=self._images,
            reload=reload,
            now=datetime.now().astimezone(),
        )
        return plain_text(page)

    def write(self, path: str | os.PathLike[str] | None = None, *, reload: float | None = None) -> Path:
        """Write the page, and return its path: by default beside the study's file, or else report.html."""
        target = self._target(path)
        save_page(self.html(reload=reload), target)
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
        return target

    def _repr_html_(self) -> str:
        frame = 'title="Report" sandbox="allow-scripts" style="width:100%;height:48em;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html())}"></iframe>'
