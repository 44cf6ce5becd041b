"""Tests share one model cache of their own, and in CI a skip is a failure."""

import os
import shutil
import tempfile

import pytest

for library in ("OPENBLAS", "OMP"):
    os.environ[f"{library}_NUM_THREADS"] = "1"


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # xdist's workers inherit it
        folder = os.environ["RTLOC_CACHE_DIR"] = tempfile.mkdtemp(prefix="rtloc-models-")
        config.add_cleanup(lambda: shutil.rmtree(folder))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skip_in_ci((yield))


def _no_skip_in_ci(report):
    if report.skipped and os.environ.get("RTLOC_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr[2]}"
    return report
