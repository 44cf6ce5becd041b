"""Both papers' figures and tables, regenerated: `python -m tools.papers`."""
