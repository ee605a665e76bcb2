"""Budgets, rate windows and the token estimate."""
