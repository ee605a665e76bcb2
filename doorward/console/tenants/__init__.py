"""A tenant's page."""
