"""A call's effects in words, for the person who decides."""

from collections.abc import Iterable, Sequence

from governance.effects.effect import TOO_MANY, TOO_MANY_URLS, Effect, Harm
from governance.policy.patterns import CLIENT
from governance.text import printable

MAX_NAMED = 3
MAX_COMMAND = 80


def sentence(effects: Sequence[Effect], server: str, after: str = "") -> str:
    """What matters most of them. `after` is what the agent read before, if that is why it waits."""
    telling = [effect for effect in effects if effect.kind != "read"] or effects
    targets: dict[str, list[str]] = {}
    folder = next((effect.folder for effect in effects if effect.folder), "")
    for effect in telling:
        targets.setdefault(_phrase(effect, server), []).append(_target(effect, folder))
    said = listed([phrase.replace("{}", listed(some), 1) for phrase, some in targets.items()])
    return said[:1].upper() + said[1:] + (f", after reading {after}" if after else "")


def warnings(effects: Iterable[Effect]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(_warning, effects))))


def source(effects: Iterable[Effect], server: str) -> str:
    """What a call reads, such as `customers from db`. Empty if it names nothing."""
    named = [e.target for e in effects if e.kind == "read" and e.type in ("path", "table")]
    return listed(named) + (f" from {server}" if server != CLIENT else "") if named else ""


def listed(names: Iterable[str]) -> str:
    names = list(dict.fromkeys(names))
    if len(names) > MAX_NAMED + 1:
        names[MAX_NAMED:] = [f"{len(names) - MAX_NAMED} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def command(effect: Effect) -> str:
    """The start of a command, and its folder."""
    first, *others = effect.target.split("\n")
    start = printable(first + " …" * bool(others), MAX_COMMAND)
    return f"`{start}` in {effect.folder}" if effect.folder else f"`{start}`"


def _target(effect: Effect, folder: str) -> str:
    """A path is told from the folder of the command that names it."""
    if effect.type == "command":
        return command(effect)
    if effect.target == CLIENT:
        return "the client's side"
    if effect.target == ".":
        return "the working folder"
    return effect.target.removeprefix(f"{folder}/") if folder else effect.target


def _phrase(effect: Effect, server: str) -> str:
    """With `{}` where its target goes."""
    match effect.kind, effect.type:
        case _, "command":
            return "runs {}" if effect.folder else f"runs {{}} on {server}"
        case "run", _:
            return "runs SQL that was not understood on {}" if effect.verb else "runs code on {}"
        case "send", "server":
            return "sends through {}, where others can read it"
        case "send", _:
            return "sends to {}"
        case "read", "server" | "unknown":
            return "reads from {}"
        case "read", _:
            return "reads {}" if server == CLIENT else f"reads {{}} from {server}"
        case _, "table":
            return f"runs {effect.verb} on {{}} in {server}"
        case _, "path":
            return "deletes {}" if effect.deletes else "changes {}"
    if effect.verb:
        return f"runs {effect.verb} in {{}}"
    return "deletes something on {}" if effect.deletes else "may change something on {}"


def _warning(effect: Effect) -> str:
    if effect.harm == Harm.EVERY_ROW:
        return f"No WHERE narrows this {effect.verb}: it reaches every row of {effect.target}."
    if effect.harm == Harm.UNBOUNDED and effect.type == "path":
        return f"{effect.target} can run code or change an agent's settings."
    if effect.target in (TOO_MANY.target, TOO_MANY_URLS.target):
        return f"It names {effect.target}, so the count is too low."
    return ""
