"""`gasbfo init`: write a starter study file."""

import argparse
import shlex
from pathlib import Path
from typing import Any
lazy from importlib.resources import files

from gasbfo.files import whole_file


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("init", help="write a commented study file to start from")
    parser.add_argument("file", nargs="?", default="study.toml", type=Path, help="where (default: study.toml)")
    parser.set_defaults(handler=init)


def init(args: argparse.Namespace) -> None:
    path: Path = args.file / "study.toml" if args.file.is_dir() else args.file
    if path.suffix.lower() != ".toml":
        raise ValueError(f"a study file's name ends in .toml, unlike {path}")
    path.parent.mkdir(parents=True, exist_ok=True)
    with whole_file(path) as draft:
        draft.write_bytes(files("gasbfo.cli").joinpath("starter.toml").read_bytes())
    print(f"Wrote {path}. Edit it, or try it as it is: gasbfo run {shlex.quote(str(path))}")
