"""Counting from the peaks of the votes."""
