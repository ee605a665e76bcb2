"""The policy file, in and out of the database."""
