"""Arguments must fit the pinned schema, after coercion that loses nothing."""

from proxy.call.state import Call
from proxy.refusals import Refusal
from toolregistry.pins.schemas import FieldFault
from toolregistry.wire import eras, headers


def check(call: Call) -> None:
    if call.method != "tools/call" or call.pin is None:
        return
    definition = call.pin.definition
    given = {} if call.arguments is None else call.arguments
    if not isinstance(given, dict):
        raise invalid([FieldFault("", "arguments must be an object")])
    repeated = definition.mirrored and call.client.modern and not call.via
    if repeated and (name := headers.mismatched(definition.mirrored, given, call.client.headers)):
        said = f"The {name} header does not match its argument."
        raise Refusal("INVALID_ARGUMENTS", said, rpc_code=eras.HEADER_MISMATCH)
    arguments, faults = definition.checker.check(given)
    if faults:
        raise invalid(faults)
    if arguments is not given and call.enforcing:
        call.params = call.params | {"arguments": arguments}


def invalid(faults: list[FieldFault]) -> Refusal:
    said = "; ".join(f"{field}: {message}" if field else message for field, message in faults[:3])
    return Refusal(
        "INVALID_ARGUMENTS",
        f"The call did not run. Mend its arguments: {said}.",
        fields=[fault._asdict() for fault in faults],
    )
