"""The client-facing edge: HTTP, sessions and the two protocol eras."""
