"""The gasbfo command."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from gasbfo import __version__
lazy from gasbfo.evaluate.outcome import printable
lazy from gasbfo.study.study import StudyFinished

COMMANDS = ("init", "run", "ask", "tell", "import_", "export", "status", "amend", "advice", "report", "bench")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code. Bad input gets one line on standard error, and code 1."""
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
    except BrokenPipeError:  # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if not isinstance(error, ValueError | TypeError | OSError | ModuleNotFoundError | StudyFinished):
            raise
        named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
        print(f"gasbfo: error: {printable(named or str(error))}", file=sys.stderr)
        return 1
