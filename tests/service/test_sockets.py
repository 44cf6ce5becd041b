import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import asdict

import msgpack
import numpy as np
import pytest
import zmq

import rtloc
from rtloc.errors import InputError
from rtloc.messages import Estimate, Source, Truth
from rtloc.service.publisher import Publisher
from rtloc.service.subscriber import Subscriber
from rtloc.service.wire import MAX_MESSAGE_BYTES, endpoint
from tests.daemon import eventually, free_address

ANY_PORT = "tcp://127.0.0.1:*"


def estimate(seq, stream="desk"):
    source = Source(1, True, np.float32(12.5), 0.4, None, None, 0.8, None, -31.0)
    known = {"time_s": seq / 20, "unix_s": None, "frequency_hz": None}
    return Estimate(stream=stream, run=7, seq=seq, count=1, sources=[source], **known)


@contextmanager
def meanwhile(work):
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    yield
    thread.join(60)
    assert not thread.is_alive()


def test_addresses_as_people_type_them():
    typed = ("5556", "localhost:5556", "tcp://localhost:5556", "127.0.0.1:5556")
    assert {endpoint(address) for address in typed} == {"tcp://127.0.0.1:5556"}


@pytest.mark.parametrize("kind", ["tcp", "ipc"])
def test_an_address_in_use_is_refused_until_it_is_free(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    address = free_address() if kind == "tcp" else "ipc://daemon"
    with Publisher(address), pytest.raises(InputError, match=r"already in use.*--publish"):
        Publisher(address)
    with Publisher(address) as publisher:
        assert publisher.address == address


def test_the_publisher_knows_what_is_wanted():
    with Publisher(ANY_PORT) as publisher:
        assert not publisher.wanted()
        with Subscriber([publisher.address], {"insight": dict, "weather": dict}):
            assert eventually(publisher.wanted) == {"insight"}
        eventually(lambda: not publisher.wanted())


def test_a_hundred_stalled_subscribers_hold_nobody_up():
    with zmq.Context() as context, Publisher(ANY_PORT) as publisher:
        stalled = [context.socket(zmq.SUB) for _ in range(100)]
        for each in stalled:
            each.rcvhwm, each.rcvbuf, each.linger = 1, 1024, 0
            each.subscribe("estimate")
            each.connect(publisher.address)
        while not all(each.poll(0) for each in stalled):
            publisher.send("estimate", estimate(0))
            time.sleep(0.01)
        for seq in range(5000):  # far more than their queues hold; blocking would hang here
            publisher.send("estimate", estimate(seq, "x" * 2000))
        with Subscriber([publisher.address], ["truth"]) as fresh:
            publisher.await_subscriber("truth")
            publisher.send("truth", truth := Truth(stream="desk", run=7, time_s=0.0, sources=[]))
            assert fresh.receive_from(60) == (publisher.address, "truth", truth)
        for each in stalled:
            each.close()


def test_a_lossless_publisher_waits_for_a_slow_reader():
    address = free_address()

    def publish():
        with Publisher(address, lossless=True) as publisher:
            publisher.await_subscriber("estimate")
            for seq in range(8000):
                publisher.send("estimate", estimate(seq, "x" * 2000))

    with meanwhile(publish), Subscriber([address]) as subscriber:
        for seq in range(8000):
            assert subscriber.receive_from(60).message.seq == seq
            if seq in (0, 5000):
                time.sleep(0.4)


def test_foreign_and_oversized_messages_are_passed_over():
    good = msgpack.packb(asdict(estimate(5)), default=float)
    junk = [
        [b"estimate"],
        [b"estimate", b"\xc1"],
        [b"estimate", b"\x91" * 100_000],
        [b"estimate", b"\x81\xa1\xff\x01"],
        [b"estimate", b"\xdd\xff\xff\xff\xff"],
        [b"estimate", msgpack.packb([1])],
        [b"estimate", msgpack.packb({"v": 1, "seq": "many"})],
        [b"estimate", msgpack.packb({"v": 2})],
        [b"estimates", good],
        [b"estimate", good, b"more"],
        [b"estimate", bytes(MAX_MESSAGE_BYTES + 1)],
    ]
    with zmq.Context() as context, context.socket(zmq.XPUB) as socket:
        socket.bind(address := free_address())

        def publish():
            socket.recv()
            for frames in junk:
                socket.send_multipart(frames)
            while socket.recv() != b"\x01estimate":  # the last cost the connection
                pass
            socket.send_multipart([b"estimate", good])

        with meanwhile(publish):
            assert next(rtloc.subscribe(address, timeout_s=60)) == estimate(5)


@pytest.mark.parametrize(("latest", "second"), [(False, 1), (True, 49)])
def test_latest_skips_a_backlog(latest, second):
    with Publisher(ANY_PORT) as publisher:

        def greet():
            publisher.await_subscriber("estimate")
            publisher.send("estimate", estimate(0))

        estimates = rtloc.subscribe(publisher.address, latest=latest, timeout_s=60)
        with meanwhile(greet):
            assert next(estimates).sources[0].theta_deg == 12.5
        for seq in range(1, 50):
            publisher.send("estimate", estimate(seq))
        time.sleep(0.5)
        assert next(estimates).seq == second


def test_silence_times_out():
    with Publisher(ANY_PORT) as publisher, pytest.raises(TimeoutError, match="rtloc run"):
        next(rtloc.subscribe(publisher.address, timeout_s=0.05))


def test_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs IPv6 on loopback")
    with Publisher("tcp://[::1]:*") as publisher, Subscriber([publisher.address]) as subscriber:
        publisher.await_subscriber("estimate")
        publisher.send("estimate", estimate(3))
        assert subscriber.receive_from(60).message.seq == 3


@pytest.mark.parametrize(("patient", "least_s", "most_s"), [(False, 5, 25), (True, 60, 60)])
def test_a_stalled_reader_gets_seconds_of_backlog_and_a_logger_all(patient, least_s, most_s):
    with (
        Publisher(ANY_PORT) as publisher,
        Subscriber([publisher.address], patient=patient) as subscriber,
    ):
        publisher.await_subscriber("estimate")
        for seq in range(1200):
            publisher.send("estimate", estimate(seq))
            time.sleep(0.001)
        kept = [received.message.seq for received in iter(lambda: subscriber.receive_from(1), None)]
    print(len(kept))
    assert kept[: 20 * least_s] == list(range(20 * least_s))
    assert len(kept) <= 20 * most_s
