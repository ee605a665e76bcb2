"""A policy's `approval.notify` as rows. Addresses are shown as an export shows them."""

from collections.abc import Iterator

from doorward.console.editing.fields import Choice, Text
from doorward.console.editing.rows import Rows
from governance.jsontext import Json, Object, Path
from governance.policy.schema import CHANNEL_KINDS, ChannelSpec
from governance.policy.stored import STORED
from governance.policy.variables import REFERENCE

HINT = f"Each is told when a call waits. URLs and secrets are kept encrypted, and show as {STORED}."
FIELDS = {
    "kind": Choice("Kind", {"": "Choose one"} | {kind: kind for kind in CHANNEL_KINDS}),
    "to": Text("URL or e-mail address", wide=True),
    "name": Text("Name", example="optional"),
    "secret": Text("Secret", example="of a webhook"),
}


class Channels(Rows):
    def __init__(self) -> None:
        super().__init__("approval.notify", "Notifications", "channel", HINT, FIELDS)

    def value(self) -> Json:
        self._places = dict(enumerate(self._filled()))
        channels = []
        for row in self._places.values():
            kind, to, name, secret = (row.cleaned_data[key] for key in FIELDS)
            if not kind:
                row.add_error("kind", "Choose one.")
            elif kind == "desktop" and (to or name or secret):
                row.add_error("kind", "The desktop takes no address, name or secret.")
            elif kind != "desktop" and not to:
                row.add_error("to", "Give its address.")
            given = {kind: to, "name": name or None, "secret": secret or None}
            channels.append("desktop" if kind == "desktop" else given)
        return channels

    def add_fault(self, path: Path, reason: str) -> bool:
        field = {"desktop": "kind"} | dict.fromkeys(set(CHANNEL_KINDS) - {"desktop"}, "to")
        return super().add_fault(tuple(field.get(str(step), step) for step in path), reason)

    def clear_secrets(self) -> None:
        for row in self.rows:
            for key in ("secret",) if row["kind"].value() == "email" else ("to", "secret"):
                typed = row[key].value()
                if row.is_bound and typed and typed != STORED and not REFERENCE.fullmatch(typed):
                    row.clear_secret(key)

    def _items(self, stored: Json) -> Iterator[Object]:
        for channel in map(ChannelSpec.model_validate, stored or []):
            to = None if channel.desktop else getattr(channel, channel.kind)
            yield {"kind": channel.kind, "to": to, "name": channel.name, "secret": channel.secret}
