"""Radio receivers: KrakenSDR's Heimdall server, and GNU Radio flowgraphs."""
