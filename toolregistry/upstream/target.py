"""All that a link needs to know about a server."""

from collections.abc import Iterable

from governance import jsontext
from governance.policy.schema import ServerSpec, connection_of
from toolregistry.upstream.credentials import Scrubber


class Target:
    def __init__(
        self,
        name: str,
        spec: ServerSpec,
        credentials: Iterable[str] = (),
        last_revision: str = "",
        public_only: bool = False,
    ) -> None:
        self.name = name
        self.spec = spec
        """With its variables filled in."""
        self.credentials = tuple(credentials)
        self.scrub = Scrubber(self.credentials)
        self.last_revision = last_revision
        self.public_only = public_only
        self.fingerprint = jsontext.digest([connection_of(spec.as_written()), public_only])
        """Changes with anything about how the server is reached. Never shown or stored."""
