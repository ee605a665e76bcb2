"""The database engine of a cluster."""
