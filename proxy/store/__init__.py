"""The database and Redis, as the event loop reaches them."""
