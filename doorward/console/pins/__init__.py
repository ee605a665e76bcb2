"""Reviewing what servers offer."""
