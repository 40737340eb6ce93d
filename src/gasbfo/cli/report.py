"""gasbfo report: one HTML page about a study, which may be running."""

import argparse
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from gasbfo.cli import lab
lazy from gasbfo.evaluate.signals import Interruptions
lazy from gasbfo.report import Report
lazy from gasbfo.study.study import Study

POLL = 1.0  # seconds between looks at the study
RELOAD = 5.0  # seconds between a browser's looks at the page
PULSE = 60.0  # seconds after which an unchanged page is dated anew; page.js takes an old one for abandoned
REST = 2  # times as long as a page took is left to the run, before the next is made


def add_parser(subparsers: Any) -> None:
    parser = lab.add_command(subparsers, "report", "write an HTML page of what the search found and did", report)
    parser.add_argument("-o", "--out", type=Path, metavar="FILE", help="an .html file (default: beside the study)")
    parser.add_argument("--watch", action="store_true", help="keep the page current until Ctrl-C")


def report(args: argparse.Namespace) -> None:
    with lab.stored_study(args.study) as study:
        if args.watch:
            _watch(study, args.out)
        page = Report(study)
        path = page.write(args.out)  # after a watch, this also stops the browser's reloading
    if args.json:
        lab.print_json({"report": str(path), "answers": page.answers})
    else:
        lab.say(f"Wrote {path}")


def _watch(study: Study, out: Path | None) -> None:
    """Write the page whenever the study has changed, until Ctrl-C or SIGTERM."""
    shown, written = None, 0.0
    with Interruptions() as signals, suppress(KeyboardInterrupt):
        while True:
            start, state = time.monotonic(), (study.definition, study.trials, len(study.events()), study.running())
            if state != shown:
                page = Report(study)
            if state != shown or start - written > PULSE:
                path = page.write(out, reload=RELOAD)
                if shown is None:
                    lab.say(f"Keeping {path} current. Stop with Ctrl-C.", aside=True)
                shown, written = state, start
            signals.allow(time.sleep, max(POLL, REST * (time.monotonic() - start)))
