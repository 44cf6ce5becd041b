"""Locating several sources in one covariance."""
