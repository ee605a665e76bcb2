"""Users, their roles and tokens, and agents' keys."""
