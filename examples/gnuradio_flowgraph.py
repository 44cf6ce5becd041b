#!/usr/bin/python3
"""A GNU Radio flowgraph that feeds rtloc. Run it with the Python that has GNU Radio:

    /usr/bin/python3 examples/gnuradio_flowgraph.py
    rtloc run gnuradio://127.0.0.1:5555 --array line:4x0.34 --rate 250e3 --carrier 433.92e6

It needs no radio: `channels` makes four antennas hear one emitter at 25 degrees. For a real array,
have it return your radio's outputs instead, in the order of the array file, as in

    radio = uhd.usrp_source("", uhd.stream_args(cpu_format="fc32", channels=[0, 1, 2, 3]))
    return [(radio, m) for m in range(4)]
"""

import argparse
import cmath
import math
import signal

from gnuradio import analog, blocks, gr, zeromq

ELEMENTS = 4
SPACING_WAVELENGTHS = 0.34 * 433.92e6 / 299_792_458
SAMPLE_RATE_HZ = 250e3
THETA_DEG = 25


def channels(graph):
    """One complex stream for each antenna."""
    emitter = blocks.throttle(gr.sizeof_gr_complex, SAMPLE_RATE_HZ)
    graph.connect(analog.sig_source_c(SAMPLE_RATE_HZ, analog.GR_COS_WAVE, 20e3, 0.1), emitter)
    step = 2 * math.pi * SPACING_WAVELENGTHS * math.sin(math.radians(THETA_DEG))
    streams = [blocks.add_cc() for _ in range(ELEMENTS)]
    for m, stream in enumerate(streams):
        graph.connect(emitter, blocks.multiply_const_cc(cmath.exp(1j * step * m)), (stream, 0))
        graph.connect(analog.noise_source_c(analog.GR_GAUSSIAN, 0.03, 1000 * m + 1), (stream, 1))
    return streams


def main():
    parser = argparse.ArgumentParser(description="Feed rtloc from GNU Radio.")
    parser.add_argument("--address", default="tcp://127.0.0.1:5555")
    parser.add_argument("--no-tags", action="store_true", help="rtloc then cannot count drops")
    parser.add_argument("--push", action="store_true", help="wait for rtloc instead of dropping")
    flags = parser.parse_args()

    graph = gr.top_block()
    streams = channels(graph)
    # One vector holds one sample of every antenna, so that no drop can misalign them.
    vectors = blocks.streams_to_vector(gr.sizeof_gr_complex, len(streams))
    for m, stream in enumerate(streams):
        graph.connect(stream, (vectors, m))
    sink = zeromq.push_sink if flags.push else zeromq.pub_sink
    graph.connect(
        vectors, sink(gr.sizeof_gr_complex, len(streams), flags.address, 100, not flags.no_tags)
    )
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    graph.run()


if __name__ == "__main__":
    main()
