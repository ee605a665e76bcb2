"""Doorward as the OAuth client of servers that demand tokens."""
