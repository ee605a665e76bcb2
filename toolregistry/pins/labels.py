"""A guess at a tool's flow labels, to inform a reviewer. Only a policy gives them.

A server chooses every word that this reads, so no decision may rest on it.
"""

from typing import NamedTuple

from governance.jsontext import Object
from governance.policy.decisions import OUTBOUND, PRIVATE, UNTRUSTED
from toolregistry.pins import effects
from toolregistry.pins.effects import vocabulary

OPEN = vocabulary(
    "browse browser crawl download http internet navigate scrape url web webpage website"
)
"""Anyone may have written what comes back, and the request goes wherever the agent says."""
WRITTEN_BY_OTHERS = vocabulary("""
    comment discussion email feed feedback inbox issue mail message news post review thread ticket
    tweet
""")
KEPT_PRIVATE = vocabulary("""
    account calendar contact credential customer database document drive email employee file inbox
    invoice mail memory message note order patient payment payroll salary secret sql table user
""")
SENDS = vocabulary("comment forward invite notify post publish push reply send share tweet upload")
DESTINATIONS = vocabulary("bcc callback cc endpoint recipient recipients url urls webhook")


class Label(NamedTuple):
    name: str
    reason: str


def suggest(tool: Object) -> list[Label]:
    words = effects.words_in(str(tool.get("name", ""))[:200])
    name = {*words, *(word.removesuffix("s") for word in words)}
    schema, hints = tool.get("inputSchema"), tool.get("annotations")
    properties = schema.get("properties") if isinstance(schema, dict) else None
    fields = properties if isinstance(properties, dict) else ()
    takes = {word for field in fields for word in effects.words_in(field[:200])}
    hints = hints if isinstance(hints, dict) else {}
    reads = hints.get("readOnlyHint") is True or effects.suggest(tool).effect == "reads"

    def named(among: frozenset[str]) -> str | None:
        return f"its name says '{min(name & among)}'" if name & among else None

    goes_to = f"it takes '{min(takes & DESTINATIONS)}'" if takes & DESTINATIONS else None
    open_world = "it says that it reaches the open world" if hints.get("openWorldHint") else None
    anywhere = named(OPEN) or open_world
    reasons = {
        UNTRUSTED: anywhere or (reads and (goes_to or named(WRITTEN_BY_OTHERS))),
        PRIVATE: reads and not named(OPEN) and named(KEPT_PRIVATE),
        OUTBOUND: anywhere or goes_to or (not reads and named(SENDS | WRITTEN_BY_OTHERS)),
    }
    return [Label(label, reason) for label, reason in reasons.items() if reason]
