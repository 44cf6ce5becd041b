"""Watching the input while the stream runs: levels, wiring, and sound that goes unlocated."""
