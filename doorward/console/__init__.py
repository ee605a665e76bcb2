"""The web console, built on Django's admin. Each screen has a folder."""
