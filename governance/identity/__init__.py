"""People and services that an OpenID or OAuth provider vouches for."""
