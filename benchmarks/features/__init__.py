"""A section for each feature. The headline figures are in `compare.py` and `scale.py`, one folder up."""
