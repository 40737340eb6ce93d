"""The README's and the manual's examples run, their links lead somewhere, and the references are complete."""

import argparse
import inspect
import re
import subprocess
import sys
from importlib import import_module

import pytest
from doc_blocks import ROOT, blocks

import gasbfo
from gasbfo.cli import COMMANDS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks(page)))
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr


def test_links_lead_to_files():
    links = [
        (page, target) for page in PAGES for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]*)?\)", page.read_text())
    ]
    assert links
    assert [(page.name, target) for page, target in links if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []


def unmentioned(names, page):
    text = (ROOT / "docs" / page).read_text()
    return set(names) - set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`\n]+)`", text))))


def test_the_python_reference_has_every_name_keyword_and_field():
    callables = gasbfo.minimize, gasbfo.Study, gasbfo.Result, gasbfo.Trial
    names = {name for each in callables for name in inspect.signature(each).parameters} - {"study_options"}
    assert unmentioned({*gasbfo.__all__, *names}, "api.md") == set()


def test_the_command_reference_has_every_command_and_option():
    subparsers = argparse.ArgumentParser().add_subparsers()
    for name in COMMANDS:
        import_module(f"gasbfo.cli.{name}").add_parser(subparsers)
    helps = " ".join(parser.format_help() for parser in subparsers.choices.values())
    assert unmentioned({*subparsers.choices, *re.findall(r"--\w[\w-]*", helps)}, "command.md") == set()
