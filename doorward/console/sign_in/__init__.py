"""Signing in to the console: by password, by link, or through a provider."""
