"""The one answer to what a request would do.

It counts as a read only on the word of the policy, a reviewed pin or an accepted profile.
"""

from collections.abc import Iterable
from urllib.parse import unquote

from governance.decide.inputs import Action, Facts, Request
from governance.effects import declared, hosts, inferred
from governance.effects.effect import (
    MAX_EFFECTS,
    PLAIN_READ,
    TOO_MANY,
    Effect,
    Effects,
    Harm,
    mutates,
)
from governance.effects.paths import Disk
from governance.effects.tool import Tool
from governance.effects.traits import Traits
from governance.jsontext import Object


def effects_of(request: Request, facts: Facts) -> Effects:
    if facts.server is None or request.action in (Action.LOOK_UP, Action.UNKNOWN):
        return ()
    arguments = request.arguments if isinstance(request.arguments, dict) else {}
    found: Iterable[Effect] = ()
    if request.action is Action.CALL_TOOL and facts.pin:
        mutating = facts.policy.terms(request.subject).mutating
        found = _of_tool(facts.pin.tool, mutating, arguments, facts.server.disk)
    elif request.action is Action.GET_PROMPT and facts.pin:
        found = inferred.effects_of(facts.pin.tool.traits, arguments, True, None)
    elif request.action is Action.READ_RESOURCE:
        found = _of_resource(request.body["uri"])
    return _tidied(found, facts.server.name)


def _of_tool(
    tool: Tool, mutating: bool | None, arguments: Object, disk: Disk | None
) -> list[Effect]:
    mutating = tool.mutating if mutating is None else mutating
    reads = tool.hinted if mutating is None else not mutating
    if spec := tool.declared:
        found = declared.effects_of(spec, arguments, disk)
        if not (reads or spec.reads or spec.writes or spec.deletes or spec.shell or spec.sql):
            found.append(Effect("write", harm=Harm.CHANGE))  # `sends` does not say which.
    else:
        found = inferred.effects_of(tool.traits, arguments, reads, disk)
    if tool.suspected and not tool.declared:
        stricter = declared.effects_of(tool.suspected, arguments, disk)
        found += (effect._replace(local=False) for effect in stricter if effect.kind != "read")
    if mutating is False:
        return list(map(_as_read, found))
    if mutating and not mutates(found):
        found = list(map(_as_write, found or [PLAIN_READ]))
    if not mutates(found):
        return found
    if tool.declared:
        return _merged(found, into_sends=True)
    if inferred.is_as_listed(tool.traits, arguments):
        return _merged(found, into_sends=inferred.is_made_to_send(tool.traits))
    return found


def _merged(effects: list[Effect], into_sends: bool) -> list[Effect]:
    """A write that names nothing yields to the effects that say what it is. No send deletes."""
    rest = [e for e in effects if not (e.kind == "write" and _is_vague(e))]
    if len(rest) == len(effects):
        return effects
    harm = max(e.harm for e in effects if e.kind == "write" and _is_vague(e))
    if into_sends and harm < Harm.DELETE and any(effect.kind == "send" for effect in rest):
        return [e._replace(harm=max(e.harm, harm)) if e.kind == "send" else e for e in rest]
    return rest if any(e.harm >= harm and not e.local for e in rest) else effects


def _is_vague(effect: Effect) -> bool:
    return effect.type == "server" and not effect.verb


def _as_read(effect: Effect) -> Effect:
    """Nobody's word makes a read of a statement that was parsed as a write."""
    if effect.kind == "write" and effect.verb:
        return effect
    return effect._replace(kind="read" if effect.kind == "write" else effect.kind, harm=Harm.NONE)


def _as_write(effect: Effect) -> Effect:
    kind = "write" if effect.kind == "read" else effect.kind
    return effect._replace(kind=kind, harm=Harm.UNCERTAIN, local=False)


def _of_resource(uri: str) -> Iterable[Effect]:
    """In most schemes, what stands in a host's place is a name of the server's own."""
    scheme, _, rest = uri.partition(":")
    if scheme.strip().lower() in hosts.NETWORK_SCHEMES or hosts.is_host(rest):
        return hosts.of_url(uri)
    if ":" in (within := unquote(rest)):
        return inferred.effects_of(Traits(), {"": within}, True, None)
    return ()


def _tidied(found: Iterable[Effect], server: str) -> Effects:
    """Each once, and the most harmful first."""
    if (effects := list(found)) in ([], [PLAIN_READ]):
        return (Effect("read", server),)
    effects += [send for e in effects if e.type == "path" for send in hosts.of_path(e.target)]
    effects = list(dict.fromkeys(effects))
    # Beside other effects, a read of the server matters only in that no folder holds it.
    if any(effect != PLAIN_READ and not effect.local for effect in effects):
        effects = [effect for effect in effects if effect != PLAIN_READ]
    effects.sort(key=lambda effect: (-effect.harm, effect.kind == "read"))
    if len(effects) > MAX_EFFECTS:
        effects[MAX_EFFECTS:] = [TOO_MANY._replace(harm=effects[0].harm)]
    return tuple(e if e.target else e._replace(target=server) for e in effects)
