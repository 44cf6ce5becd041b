"""Positions from several arrays (docs/fusion.md)."""
