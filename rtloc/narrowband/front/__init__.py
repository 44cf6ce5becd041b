"""From samples to the covariance of each band."""
