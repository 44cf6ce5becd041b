import socket
import struct
import subprocess
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import zmq

from rtloc.errors import InputError
from rtloc.hw.hints import Hints
from rtloc.hw.open import open_live
from rtloc.hw.radio.tags import MAGIC
from rtloc.hw.radio.tuning import Tuning
from rtloc.hw.source import Block, Outage
from tests.hw.reading import collect, iq_noise, joined, take_blocks

SYSTEM_PYTHON = Path("/usr/bin/python3")
EXAMPLE = Path(__file__).parents[2] / "examples/gnuradio_flowgraph.py"
HINTS = Hints(sample_rate_hz=250e3, channel_count=4, carrier_hz=433.92e6)
IQ = iq_noise(100, 4)

# Ramps, with a tag of every kind of value, and a retune at item 700.
TAGGED_FLOWGRAPH = """
import sys, time, pmt
from gnuradio import blocks, gr, zeromq
values = [pmt.to_pmt(v) for v in (True, None, "text", 5, 2**40, 1.5, 1j, (1, 2.0), {"a": [1, "b"]})]
values += [pmt.from_uint64(7), pmt.cons(pmt.PMT_T, pmt.PMT_F), pmt.make_vector(2, pmt.PMT_NIL)]
values += [getattr(pmt, f"make_{k}vector")(3, 1) for k in "u8 s16 u32 s64 f32 f64 c32 c64".split()]
def tag(offset, key, value):
    return gr.python_to_tag({"offset": offset, "key": pmt.intern(key), "value": value,
                             "srcid": pmt.intern("radio")})
tags = [tag(n, "note", value) for n, value in enumerate(values)]
tags.append(tag(700, "rx_freq", pmt.from_double(868e6)))
graph = gr.top_block()
graph.connect(blocks.vector_source_c([n * 1j for n in range(4000)], False, 4, tags),
              zeromq.push_sink(8, 4, sys.argv[2], 100, True))
graph.start()
time.sleep(600)
"""

# A radio at 433 MHz and 2 MS/s, shifted and decimated to HINTS, and then retuned by 1 MHz.
SHIFTED_FLOWGRAPH = """
import sys, time, pmt
from gnuradio import blocks, filter, gr, zeromq
said = (0, "rx_freq", 433e6), (0, "rx_rate", 2e6), (4000, "rx_freq", 434e6)
tags = [gr.python_to_tag({"offset": offset, "key": pmt.intern(key), "value": pmt.from_double(hz),
                          "srcid": pmt.intern("radio")})
        for offset, key, hz in said]
graph, vectors = gr.top_block(), blocks.streams_to_vector(8, 4)
for m in range(4):
    graph.connect(blocks.vector_source_c([1] * 8000, False, 1, tags),
                  filter.freq_xlating_fir_filter_ccc(8, [1], 0.92e6, 2e6), (vectors, m))
graph.connect(vectors, zeromq.push_sink(8, 4, sys.argv[2], 100, True))
graph.start()
time.sleep(600)
"""


@cache
def has_gnuradio():
    probe = [SYSTEM_PYTHON, "-c", "import gnuradio"]
    return SYSTEM_PYTHON.exists() and subprocess.run(probe, capture_output=True).returncode == 0


@contextmanager
def flowgraph(script, *flags):
    if not has_gnuradio():
        pytest.skip("GNU Radio is not installed for the system's Python")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with subprocess.Popen(
        [SYSTEM_PYTHON, script, "--address", f"tcp://{address}", *flags]
    ) as graph:
        try:
            yield f"gnuradio://{address}"
        finally:
            graph.kill()


@contextmanager
def subscribed(port=0):
    """A publisher, and the items of a source that has subscribed to it."""
    with zmq.Context() as context, context.socket(zmq.XPUB) as sink:
        sink.linger = 0
        sink.bind(f"tcp://127.0.0.1:{port}")
        with open_live(sink.last_endpoint.decode().replace("tcp", "gnuradio"), HINTS) as source:
            items = iter(source)
            collect(items, lambda got: sink.poll(100))
            yield sink, items


def tagged(first_item, samples):
    return MAGIC + struct.pack("=QQ", first_item, 0) + samples.tobytes()


@pytest.mark.parametrize("flags", [(), ("--no-tags",), ("--push",)], ids=str)
def test_the_example_flowgraph_in_real_gnu_radio(flags):
    with flowgraph(EXAMPLE, *flags) as url, open_live(url, HINTS) as source:
        items = collect(source, lambda got: sum(isinstance(item, Block) for item in got) > 5)
    samples = joined(items)
    step = np.angle(np.vdot(samples[:, :-1], samples[:, 1:]))
    spacing_wavelengths = 0.34 * 433.92e6 / 299_792_458
    assert np.degrees(np.arcsin(step / 2 / np.pi / spacing_wavelengths)) == pytest.approx(25, abs=1)


def test_real_tags_of_every_kind_are_stepped_over_and_a_retune_is_followed(tmp_path):
    (tmp_path / "graph.py").write_text(TAGGED_FLOWGRAPH)
    with flowgraph(tmp_path / "graph.py") as url, open_live(url, HINTS) as source:
        items = collect(source, lambda got: isinstance(got[-1], Block) and len(joined(got)) >= 1000)
    assert np.array_equal(joined(items), 1j * np.arange(4000).reshape(-1, 4))
    retuned = [item for item in items if isinstance(item, Block) and item.carrier_hz == 868e6]
    assert (len(joined(retuned)), retuned[0].restart) == (300, True)


def test_tags_that_a_real_xlating_filter_passes_on_do_not_override_the_user(tmp_path):
    (tmp_path / "graph.py").write_text(SHIFTED_FLOWGRAPH)
    with flowgraph(tmp_path / "graph.py") as url, open_live(url, HINTS) as source:
        items = collect(source, lambda got: isinstance(got[-1], Block) and len(joined(got)) > 900)
    first, *_, last = (item for item in items if isinstance(item, Block))
    assert (first.sample_rate_hz, first.carrier_hz, last.carrier_hz) == (250e3, 433.92e6, 434.92e6)
    assert "says 2000000 Hz" in first.warning and "says 433 MHz" in first.warning


@pytest.mark.parametrize(
    ("tags", "ends_at", "warnings"),
    [
        ([(250e3, 433.92e6), (500e3, 434e6)], (500e3, 434e6), 0),
        ([(2e6, 433e6), (2e6, 433e6)], (250e3, 433.92e6), 1),
        ([(2e6, 433e6), (1e6, 868e6)], (125e3, 868.92e6), 1),
        ([(250e3, 434.5e6)], (250e3, 434.5e6), 0),
        ([(None, 430e6), ("fast", np.nan)], (250e3, 433.92e6), 1),
    ],
)
def test_tags_in_mid_stream_move_the_users_rate_and_carrier(tags, ends_at, warnings):
    tuning = Tuning(250e3, 433.92e6)
    said = [tuning.follow({b"rx_rate": rate, b"rx_freq": hz}, 5000) for rate, hz in tags]
    assert (tuning.sample_rate_hz, tuning.carrier_hz) == ends_at
    assert sum(map(bool, said)) == warnings


def test_keys_lookalike_headers_drops_and_a_wrong_vector_length():
    lookalike = np.frombuffer(tagged(0, IQ)[: IQ.nbytes], np.complex64).reshape(IQ.shape)
    with subscribed() as (sink, items):

        def exchange(*parts):
            sink.send_multipart(parts)
            return take_blocks(items, 1)[0]

        assert np.array_equal(exchange(b"key", IQ.tobytes()).samples, IQ)
        assert exchange(lookalike.tobytes()).samples.tobytes() == lookalike.tobytes()
        blocks = [exchange(tagged(first_item, IQ)) for first_item in (500, 600, 750, 0)]
        assert np.array_equal(joined(blocks), np.tile(IQ, (4, 1)))
        events = [(block.lost_frames, block.restart) for block in blocks[1:]]
        assert events == [(0, False), (50, False), (0, True)]
        with pytest.raises(InputError, match="not whole vectors of 4"):
            exchange(iq_noise(101, 5).tobytes())


def test_stale_input_is_dropped_and_counted():
    with subscribed() as (sink, items):
        for _ in range(10):
            sink.send(IQ.tobytes())
        time.sleep(0.3)
        first = take_blocks(items, 1)
        time.sleep(0.6)
        sink.send((2 * IQ).tobytes())
        rest = collect(items, lambda got: isinstance(got[-1], Block) and got[-1].lost_frames)
    assert np.array_equal(rest[-1].samples, 2 * IQ)
    assert len(joined(first + rest)) + rest[-1].lost_frames == 1100


def test_a_flowgraph_that_restarts_is_heard_again():
    with subscribed() as (sink, items):
        sink.send(IQ.tobytes())
        take_blocks(items, 1)
        endpoint, context = sink.last_endpoint, sink.context
        sink.close()
        assert isinstance(next(items), Outage)
        with context.socket(zmq.PUB) as again:
            again.linger = 0
            again.bind(endpoint.decode())
            got = collect(items, lambda got: again.send(IQ.tobytes()) or isinstance(got[-1], Block))
    assert got[-1].lost_frames > 250e3
