"""The life of a call, which `pipeline` tells from top to bottom."""
