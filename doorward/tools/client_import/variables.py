"""Taking the credentials out of imported servers, so that the policy can be shared."""

import os
import re
from collections.abc import Collection
from typing import NamedTuple

from doorward.tools.client_import.dialects import variable_name
from governance.detect import Treatment, inspect
from governance.jsontext import Object, Path, dotted
from governance.policy.variables import REFERENCE
from toolregistry.servers import credentials_at, put_text, texts_of

_SECRETS_ONLY = Treatment(injection="ignore", secrets="warn")


class Secret(NamedTuple):
    value: str
    origin: str
    """Where a person finds the value."""


class Variables:
    def __init__(self, taken: Collection[str]) -> None:
        """`taken` are the names that the configs refer to already."""
        self.secrets: dict[str, Secret] = {}
        self._taken = taken

    def extract(self, server: str, spec: Object, private: Collection[str], origin: str) -> None:
        """Replace each credential in `spec` with a reference to a variable that holds it."""
        for path, name, text in list(texts_of(spec)):
            whole = path[0] == "env" and name in private
            hidden = self._hide(text, name, whole, _proposal(server, path, name), origin, path)
            put_text(spec, path, hidden)

    def _hide(
        self, text: str, name: str, whole: bool, proposal: str, origin: str, path: Path
    ) -> str:
        def refer(value: str) -> str:
            return self._reference(proposal, Secret(value, f"{dotted(path)} of {origin}"))

        def without_default(reference: re.Match[str]) -> str:
            variable, default = reference.groups()
            as_used = text.replace(reference[0], default or "")
            if not default or not (
                _secrets_in(variable, default)
                or any(default in secret for secret in _secrets_in(name, as_used))
                or _detected(default)
            ):
                return reference[0]
            where = f"the default in {dotted(path)} of {origin}"
            self.secrets.setdefault(variable, Secret(os.environ.get(variable) or default, where))
            return f"${{{variable}}}"

        if whole and text:
            return refer(text)
        text = REFERENCE.sub(without_default, text)
        for secret in _secrets_in(name, text):
            # Only where it is a value: a password may also be the user's name, or the scheme.
            for place in (r"(?<=:){}(?=@)", r"(?<![^=:\s\"'/]){}(?![\w:-])", "{}"):
                if re.search(pattern := place.format(re.escape(secret)), text):
                    text = re.sub(pattern, refer(secret), text)
                    break
        # The detectors may still recognise a secret that has no telling name, but not its extent.
        parts = re.split(r"(\$\{[^}]*\})", text)
        return "".join(refer(part) if _detected(part) else part for part in parts)

    def _reference(self, proposal: str, secret: Secret) -> str:
        name, number = proposal, 1
        while name in self._taken or self.secrets.setdefault(name, secret).value != secret.value:
            name = f"{proposal}_{(number := number + 1)}"
        return f"${{{name}}}"


def _secrets_in(name: str, text: str) -> list[str]:
    """Those that are written out, longest first. A switch or a key file's path is none."""
    found = {
        secret
        for secret in credentials_at(name, text)
        if "${" not in secret
        and secret.lower() not in ("true", "false", "0", "1")
        and not (secret.startswith("/") and os.path.lexists(secret))
        and secret in REFERENCE.sub("", text)
    }
    return sorted(found, key=lambda secret: (-len(secret), secret))


def _detected(text: str) -> bool:
    return bool(inspect(text, "result", _SECRETS_ONLY).findings)


def _proposal(server: str, path: Path, name: str) -> str:
    """With the server's name, so that an API_KEY meant for another is never picked up."""
    prefix, own = variable_name(server), variable_name(name)
    if path[0] == "env" and own.startswith(f"{prefix}_"):
        proposal = own
    elif path[0] == "url" or not name or own in ("AUTHORIZATION", "HEADER", "E", "ENV"):
        proposal = f"{prefix}_TOKEN"
    else:
        proposal = f"{prefix}_{own.removeprefix('X_')}"
    # `apply` goes by a variable's name when it decides what to scrub from the server's answers.
    return proposal if path[0] == "env" or credentials_at(proposal, "-") else f"{proposal}_SECRET"
