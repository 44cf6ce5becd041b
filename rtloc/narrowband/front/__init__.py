"""Tuning, and the sliding covariance of one band."""
