"""Around the pipeline: the capture loop, the wire format, logs and recordings."""
