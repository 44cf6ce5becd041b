"""Fitting models and thresholds. The daemon imports this only when a model is missing."""
