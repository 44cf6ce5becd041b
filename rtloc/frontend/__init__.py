"""From samples to second-order statistics: covariances, or votes and focused covariances."""
