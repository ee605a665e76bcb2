"""Stdio processes as sessions use them: kept while one lives, and announced when replaced."""
