"""A server's page, and signing in to it."""
