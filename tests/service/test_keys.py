"""CURVE, against plain pyzmq sockets on loopback."""

import shutil

import msgpack
import pytest
import zmq
import zmq.auth

import rtloc
from rtloc.errors import InputError
from rtloc.service.keys import make_keys
from rtloc.service.publisher import Publisher
from rtloc.service.subscriber import Subscriber
from rtloc.service.wire import endpoint, is_local
from tests.daemon import Process, eventually, free_address
from tests.daemon import rtloc as command
from tests.service.test_sockets import ANY_PORT, estimate, meanwhile


@pytest.fixture
def keys(tmp_path):
    make_keys(folder := tmp_path / "keys")
    return folder


def test_secrets_are_private_and_never_replaced(tmp_path):
    folder = tmp_path / "new" / "keys"
    assert command("keys", folder).returncode == 0
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert {path.stat().st_mode & 0o777 for path in folder.glob("*_secret")} == {0o600}
    with pytest.raises(InputError, match="already holds keys"):
        make_keys(folder)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


def test_each_end_needs_only_its_own_secret(keys, tmp_path):
    theirs = shutil.copytree(keys, tmp_path / "theirs")
    for path in (keys / "client.key_secret", theirs / "server.key_secret", theirs / "client.key"):
        path.unlink()
    with (
        Publisher(ANY_PORT, lossless=True, keys=keys) as publisher,
        meanwhile(lambda: publisher.send("estimate", estimate(4))),
    ):
        assert next(rtloc.subscribe(publisher.address, timeout_s=60, keys=theirs)).seq == 4


def test_plain_pyzmq_can_subscribe_as_the_manual_says(keys):
    with (
        Publisher(ANY_PORT, keys=keys) as publisher,
        zmq.Context() as context,
        context.socket(zmq.SUB) as socket,
    ):
        socket.curve_serverkey, _ = zmq.auth.load_certificate(keys / "server.key")
        pair = zmq.auth.load_certificate(keys / "client.key_secret")
        socket.curve_publickey, socket.curve_secretkey = pair
        socket.connect(publisher.address)
        socket.subscribe("estimate")
        publisher.await_subscriber("estimate")
        publisher.send("estimate", estimate(4))
        assert msgpack.unpackb(socket.recv_multipart()[1])["seq"] == 4


@pytest.mark.parametrize("case", ["no keys", "other keys", "unknown client", "plain publisher"])
def test_a_subscriber_without_the_keys_gets_nothing_and_is_told_why(keys, tmp_path, case, caplog):
    make_keys(other := tmp_path / "other")
    if case == "unknown client":
        shutil.copy(keys / "server.key", other)
    with (
        Publisher(ANY_PORT, keys=None if case == "plain publisher" else keys) as publisher,
        Subscriber([publisher.address], keys=None if case == "no keys" else other) as subscriber,
    ):

        def is_told():
            publisher.send("estimate", estimate(0))
            assert subscriber.receive_from(0.05) is None
            return "--keys" in caplog.text

        eventually(is_told)
        assert not publisher.wanted()


def test_listen_takes_its_keys_from_a_settings_file(keys, tmp_path):
    (settings := tmp_path / "s.toml").write_text('keys = "keys"\nout = "log.jsonl"')
    with (
        Publisher(ANY_PORT, lossless=True, keys=keys) as publisher,
        Process("listen", publisher.address, "--config", settings),
    ):
        publisher.send("estimate", estimate(4))
        eventually(lambda: '"seq":4' in (tmp_path / "log.jsonl").read_text())


@pytest.mark.parametrize("harm", ["", "public-key = short", 'public-key = "' + "~" * 40 + '"'])
def test_a_damaged_or_missing_key_is_named(keys, harm):
    (keys / "server.key").write_text(harm)
    (keys / "server.key_secret").unlink()
    with pytest.raises(InputError, match=r"server\.key is damaged"):
        Subscriber([free_address()], keys=keys)
    with pytest.raises(InputError, match=r"cannot read .*server\.key_secret"):
        Publisher(ANY_PORT, keys=keys)


def test_only_loopback_is_local():
    assert all(map(is_local, map(endpoint, ["1", "localhost:1", "[::1]:1", "ipc://a"])))
    assert not any(map(is_local, map(endpoint, ["*:1", "0.0.0.0:1", "[::]:1", "eth0:1"])))


def test_sound_is_not_published_unasked():
    with (
        Publisher(ANY_PORT) as publisher,
        zmq.Context() as context,
        context.socket(zmq.SUB) as socket,
    ):
        socket.connect(publisher.address)
        socket.subscribe("")
        publisher.await_subscriber("estimate")
        assert "audio" not in publisher.wanted()
        publisher.send("audio", {"samples": b"private"})
        publisher.send("estimate", estimate(0))
        assert socket.recv_multipart()[0] == b"estimate"


def test_sound_is_refused_off_loopback_before_anything_is_bound(monkeypatch):
    monkeypatch.setattr(Publisher, "_bind", lambda *_: pytest.fail("it was bound"))
    with pytest.raises(InputError, match="--keys"):
        Publisher("tcp://*:*", topics=("estimate", "audio"))
