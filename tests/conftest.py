"""Tests that need something from outside skip without it, or fail under --no-skips."""

import os
import shutil
from importlib.util import find_spec

import pytest


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_model") and not os.environ.get("GASBFO_TEST_LLM_URL"):
        pytest.skip("run it under scripts/with_local_model.py")
    for mark in item.iter_markers("needs"):
        if (program := mark.kwargs.get("program")) and not shutil.which(program):
            pytest.skip(f"needs {program} on the PATH")
        if (module := mark.kwargs.get("module")) and not find_spec(module):
            pytest.skip(f"needs the module {module}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _judge((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _judge((yield), collector.config)


def _judge(report, config):
    if report.skipped and config.getoption("no_skips") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"--no-skips forbids this. {report.longrepr[2]}"
    return report
