"""The papers' counters and regressor, and the linear algebra that both chains share."""
