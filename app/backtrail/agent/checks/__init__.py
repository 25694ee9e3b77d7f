"""The project's own checks and formatters."""
