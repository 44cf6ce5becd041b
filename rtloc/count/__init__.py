"""From a spectrum of eigenvalues or strengths to a number of sources."""
