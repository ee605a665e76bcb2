"""Admitting callers who present an OAuth access token in place of a key."""
