import csv
from contextlib import ExitStack

from rtloc.messages import Estimate
from rtloc.service.publisher import Publisher
from tests.daemon import Process, eventually, free_address


def test_listen_logs_several_daemons_through_restarts_gaps_and_junk(tmp_path):
    log, addresses, sent = tmp_path / "log.csv", [free_address(), free_address()], []

    def daemon(address, stream, run, *seqs):
        with Publisher(address, lossless=True) as publisher:
            publisher.await_subscriber("estimate")
            publisher.send("estimate", {"v": 1, "hello": "there"})
            for seq in seqs:
                unknown = {"unix_s": None, "frequency_hz": None, "count": 0, "sources": []}
                estimate = Estimate(stream=stream, run=run, seq=seq, time_s=0.0, **unknown)
                publisher.send("estimate", estimate)
                sent.append((stream.replace("=", "'="), str(run), str(seq)))
            eventually(lambda: log.exists() and log.read_text().count("\n") > len(sent))

    with ExitStack() as held:
        first = held.enter_context(Process("listen", *addresses, "--out", log))
        daemon(addresses[0], "=desk", 1, 0, 1, 5)
        daemon(addresses[1], "hall", 2, 70)
        daemon(addresses[0], "=desk", 3, 0)
        assert first.stop() == 0
        assert first.stderr.count("gap in seq") == 1
        assert "from 1 to 5: 3 missed" in first.stderr
        held.enter_context(Process("listen", addresses[1], "--out", log))
        daemon(addresses[1], "hall", 2, 90)
    rows = csv.DictReader(log.read_text().splitlines())
    assert [(row["stream"], row["run"], row["seq"]) for row in rows] == sent
