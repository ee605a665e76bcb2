"""The typed policy file and the pure decisions made from it."""
