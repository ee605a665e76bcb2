"""Which servers exist, how to reach them, and what they offer."""
