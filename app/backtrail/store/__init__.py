"""SQLite and migrations: one private database for each folder."""
