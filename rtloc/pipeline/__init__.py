"""The stages in order, driven by the sample count."""
