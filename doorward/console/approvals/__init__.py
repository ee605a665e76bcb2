"""The queue, its cards, grants, and revealing a masked secret."""
