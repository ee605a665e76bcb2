"""Keeping a stdio server, and all its children, away from Doorward's files and process."""
