"""How a request to an MCP server fails: as any request does, or in one of these two ways."""

from governance.net.errors import NotSent


class Rejected(NotSent):
    """The server is there, but turned the request away without an MCP answer."""


class SessionGone(NotSent):
    """The server has forgotten the session, so a new handshake is due."""
