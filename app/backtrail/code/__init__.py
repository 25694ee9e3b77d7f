"""Finding code."""
