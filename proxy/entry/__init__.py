"""The ways in. Each turns its input into a call."""
