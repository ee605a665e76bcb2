"""Definitions as servers publish them, and which of them someone approved."""
