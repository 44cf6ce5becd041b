"""Finding and measuring what is wrong with an array."""
