"""The doors that other programs use: editors, as an agent or a language server, and browsers."""
