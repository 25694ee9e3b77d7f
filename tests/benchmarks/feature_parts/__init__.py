"""The parts of `features.py`."""
