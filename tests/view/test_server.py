from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from rtloc import InputError
from rtloc.view.feed import Feed
from rtloc.view.server import serve


@pytest.fixture(scope="module")
def served():
    with serve(Feed(), "0") as url:
        yield urlsplit(url).netloc


def status(served, path, **headers):
    connection = HTTPConnection(served)
    connection.request("GET", path, headers=headers)
    code = connection.getresponse().status
    connection.close()
    return code


@pytest.mark.parametrize("path", ["/", "/app.js", "/news/0"])
def test_only_its_own_host_and_origin_are_answered(served, path):
    port = served.partition(":")[2]
    assert served.startswith("127.0.0.1:")
    assert status(served, path) == status(served, path, Origin=f"http://{served}") == 200
    assert status(served, path, Host=f"localhost:{port}") == 200
    for host in ("other.example", f"localhost.example:{port}", f"192.0.2.1:{port}", ""):
        assert status(served, path, Host=host) == 403
    for origin in (
        "http://other.example",
        "null",
        "http://127.0.0.1:1",
        f"http://{served}.example",
    ):
        assert status(served, path, Origin=origin) == 403


def test_a_bad_address_gets_a_remedy(served):
    for http, message in ((served, "already in use"), ("127.0.0.1:http", "such as 127.0.0.1:8556")):
        with pytest.raises(InputError, match=message), serve(Feed(), http):
            pass
