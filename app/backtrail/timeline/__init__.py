"""Scan, watch, record and apply. `timeline.Timeline` is the way in."""
