"""What SQLite and PostgreSQL need beyond Django."""
