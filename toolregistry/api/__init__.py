"""The API's routes about servers and pins."""
