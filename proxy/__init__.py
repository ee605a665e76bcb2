"""The path of one message, from a client to a server and back."""
