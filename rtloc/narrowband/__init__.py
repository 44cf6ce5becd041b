"""The chain for one band: channelise, covariance, count, PCA-MSVR, refine."""
