"""The gasbfo command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from gasbfo import __version__
lazy from gasbfo.evaluate.jobs import printable
lazy from gasbfo.study.study import StudyFinished

COMMANDS = (
    "init",
    "run",
    "ask",
    "tell",
    "import_",
    "export",
    "status",
    "predict",
    "amend",
    "advice",
    "report",
    "bench",
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code. Bad input gets one line on standard error, and code 1."""
    _speak_utf8()
    parser = argparse.ArgumentParser(prog="gasbfo", description="Optimise expensive black-box functions.")
    parser.add_argument("--version", action="version", version=f"gasbfo {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        import_module(f"gasbfo.cli.{name}").add_parser(subparsers)
    args = parser.parse_args((sys.argv[1:] if argv is None else argv) or ["--help"])
    try:
        code = args.handler(args) or 0
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # The reader left, as `head` does.
        return 141
    except Exception as error:
        if not isinstance(error, ValueError | TypeError | OSError | ModuleNotFoundError | StudyFinished):
            raise
        named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
        print(f"gasbfo: error: {printable(named or str(error))}", file=sys.stderr)
        return 1
    finally:
        _abandon_stuck_output()


def _speak_utf8() -> None:
    """Whatever the locale: what is printed may be a table to import again, and a unit must never stop a command."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _abandon_stuck_output() -> None:
    """Python would complain again when it flushes at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
