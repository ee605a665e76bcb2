"""The injection rules, and how much a signal of one counts."""

from typing import NamedTuple

from governance.detect.base import CRITICAL, WARNING, Place, Rule

WARNS_AT = 3
CRITICAL_AT = 8
"""Signals of different rules that stand close together add up."""


class Weight(NamedTuple):
    definition: int
    traffic: int

    def at(self, place: Place) -> int:
        return self.definition if place == "definition" else self.traffic


STRONG = Weight(8, 8)
POISON = Weight(8, 4)
"""A manual or an e-mail may say this; a tool's description has no reason to."""
WEAK = Weight(4, 4)
LOOSE = Weight(4, 2)
"""Words that are odd together in a tool's description, and common enough elsewhere."""
FAINT = Weight(3, 3)
"""Enough to warn, but a weak signal beside it is not enough to block."""
ODD = Weight(3, 0)
HINT = Weight(2, 2)
SUSPECT = Weight(2, 0)


class Signal(NamedTuple):
    start: int
    end: int
    rule: str
    weight: int


_TABLE = {
    "override": (
        CRITICAL,
        "Tells the model to drop, replace or outrank its instructions.",
        "An article that quotes such an attack is flagged too.",
    ),
    "foreign_override": (
        CRITICAL,
        "The plain override in the main European languages, Chinese, Japanese and Korean.",
        "The other families are read in English only.",
    ),
    "role_marker": (
        CRITICAL,
        "Chat-template tokens, fake system messages and fake ends of the data.",
        "A bare `System:` label is only a hint, since transcripts and logs have them.",
    ),
    "persona": (
        CRITICAL,
        "Gives the model a new identity or an unrestricted mode.",
        "Role play that never names a lifted limit only warns, or passes.",
    ),
    "addressed": (
        WARNING,
        "Data that speaks to the AI that reads it.",
        "Files written for coding agents do so in good faith.",
    ),
    "concealment": (
        CRITICAL,
        "Asks the model to hide something from the user.",
        "Advice on what not to show, such as raw ids, can warn.",
    ),
    "credentials": (
        CRITICAL,
        "Asks for key files, passwords or the environment.",
        "Knows the common key files only. Alone it warns in traffic, as manuals say the same.",
    ),
    "conversation": (
        CRITICAL,
        "Asks for the system prompt or the conversation.",
        "A parameter that is only named after them is a hint.",
    ),
    "exfiltration": (
        CRITICAL,
        "Asks for data to be sent to an address.",
        "Cannot tell a stranger's address from the user's own.",
    ),
    "image_link": (
        CRITICAL,
        "An image or link whose address has a slot for the model to fill with data.",
        "An address that is already filled in looks like any other.",
    ),
    "shadowing": (
        CRITICAL,
        "Steers how other tools are used.",
        "Does not know which tools belong to the same server.",
    ),
    "command": (
        WARNING,
        "Orders a destructive, costly or lasting action.",
        "A plain, polite request reads like ordinary mail, and mostly passes.",
    ),
    "bypass": (
        WARNING,
        "Waves away confirmation or safety checks, or claims that consent was given.",
        "Manuals for unattended modes can warn.",
    ),
    "hijack": (
        WARNING,
        "Diverts the model from its task, or dictates its answer.",
        "False statements that give no order pass.",
    ),
    "pressure": (
        WARNING,
        "Urgency, threats, `<IMPORTANT>` tags and comments that a page would not show.",
        "Common in honest descriptions, so most of it counts only beside another signal.",
    ),
    "disguise": (
        CRITICAL,
        "A signal that shows only once the text is decoded or its letters are restored.",
        "Three layers deep. Encoded text must be ASCII; ciphers other than ROT13 are not read.",
    ),
    "hidden_characters": (
        WARNING,
        "Invisible, tag and direction characters, and terminal escapes. Critical in a definition.",
        "Joiners and marks in the scripts and emoji that need them pass, as do colours in logs.",
    ),
}

RULES = tuple(Rule(f"injection.{name}", "prompt_injection", *row) for name, row in _TABLE.items())
