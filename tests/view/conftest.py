"""Each browser starts once, and is left on an empty page after every test."""

import pytest

from tests.view import browsers


@pytest.fixture(scope="session")
def _chromium():
    with browsers.chromium() as tab:
        yield tab


@pytest.fixture(scope="session")
def _firefox():
    with browsers.firefox() as tab:
        yield tab


def _lend(tab):
    yield tab
    errors = tab.run("() => document.errors ?? []")
    tab.goto("about:blank")
    assert not errors


@pytest.fixture
def chromium(_chromium):
    _chromium.resize(*browsers.WIDE)
    yield from _lend(_chromium)


@pytest.fixture
def firefox(_firefox):
    yield from _lend(_firefox)


@pytest.fixture(params=["chromium", "firefox"])
def tab(request):
    return request.getfixturevalue(request.param)
