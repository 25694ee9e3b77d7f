"""Backtrail as a language server: it sees editors' buffers, and offers code actions."""
