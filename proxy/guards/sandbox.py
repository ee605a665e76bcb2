"""Where nothing confines a stdio server, a call may not point it at Doorward's home."""

from governance.detect.strings import strings_in
from proxy.call.state import Call
from proxy.refusals import Refusal
from toolregistry.sandbox.launch import is_confined
from toolregistry.sandbox.mentions import names_home


def check(call: Call) -> None:
    if call.server is None or call.local:
        return
    spec = call.server.target_for(call.agent).spec
    if spec.command and not is_confined(spec) and names_home(strings_in(call.asked), spec):
        message = "The call did not run: it names a path in Doorward's own home. Do not repeat it."
        raise Refusal("PROTECTED_PATH", message)
