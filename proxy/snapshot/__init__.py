"""The configuration as the call path reads it: in memory, and never changed once built."""
