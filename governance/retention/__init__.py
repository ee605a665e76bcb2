"""Deleting old records, with every copy of what they held."""
