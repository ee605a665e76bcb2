"""The life of a call, in `lifecycle.py`, and its steps."""
