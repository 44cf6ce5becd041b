"""Locating each source from its own cells."""
