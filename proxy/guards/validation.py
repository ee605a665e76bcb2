"""Arguments must fit the pinned schema, after coercion that loses nothing."""

from mcp.shared.inbound import validate_mcp_param_headers

from proxy.call import Call
from proxy.refusals import Refusal
from toolregistry.pins.schemas import FieldFault


def check(call: Call) -> None:
    if call.method != "tools/call" or call.pin is None:
        return
    definition = call.pin.definition
    given = {} if call.arguments is None else call.arguments
    if not isinstance(given, dict):
        raise invalid([FieldFault("", "arguments must be an object")])
    if definition.mirrored and call.client.modern and not call.via:
        schema, headers = definition.body["inputSchema"], call.client.headers
        if mismatch := validate_mcp_param_headers(schema, given, headers):
            raise Refusal("INVALID_ARGUMENTS", mismatch.message, rpc_code=mismatch.code)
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
