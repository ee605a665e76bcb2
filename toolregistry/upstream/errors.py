"""How a request to a server fails. What matters most is whether it may have arrived."""

from governance.detect import sanitize


class UpstreamError(Exception):
    """The message is safe to show an agent: it holds no address and no credential."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail

    @property
    def for_operator(self) -> str:
        return f"{self}: {sanitize(self.detail)}" if self.detail else str(self)


class NotSent(UpstreamError):
    """The server did not act on the request."""


class Rejected(NotSent):
    """The server is there, but turned the request away without an MCP answer."""


class SessionGone(NotSent):
    """The server has forgotten the session, so a new handshake is due."""


class Lost(UpstreamError):
    """The server may have acted on the request, and no usable answer came."""


class Dropped(Lost):
    """The connection closed before any of the answer, as a stale one does."""


class TooLarge(Lost):
    """The answer was past a limit of size or nesting."""
