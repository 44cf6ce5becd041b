"""The shipped pre-trained models, and the store that loads and caches them."""
