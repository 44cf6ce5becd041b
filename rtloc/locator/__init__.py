"""From a covariance and a count to places: PCA-MSVR, search and refinement."""
