"""Counting from a covariance's eigenvalues."""
