"""Backtrail: a desktop coding agent whose every change can be taken back."""
