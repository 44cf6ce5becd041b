"""Recordings and pipes, read a block at a time."""
