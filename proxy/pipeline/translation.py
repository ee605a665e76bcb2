"""Errors that mean something else, or nothing, in the client's era or on the client's hop."""

from governance.jsontext import Json
from proxy.call import Client
from toolregistry.wire import eras, messages
from toolregistry.wire.messages import INTERNAL_ERROR, INVALID_PARAMS, Reply

OF_OUR_HOP = (eras.HEADER_MISMATCH, eras.UNSUPPORTED_VERSION)
"""A client that got one would take it to be about its own headers or revision."""


def for_client(client: Client, method: str, reply: Reply, server_is_modern: bool) -> Reply:
    error, modern = reply["error"], client.modern
    code = error["code"]
    if code in OF_OUR_HOP:
        said = f"The server refused Doorward's request: {error.get('message')}"
        return messages.error(INTERNAL_ERROR, said)
    if code == eras.RESOURCE_NOT_FOUND and modern and method.startswith("resources/"):
        return {"error": error | {"code": INVALID_PARAMS}}
    if code == INVALID_PARAMS and method == "resources/read" and server_is_modern > modern:
        return {"error": error | {"code": eras.RESOURCE_NOT_FOUND}}
    if code == eras.URL_ELICITATION_REQUIRED and modern:
        return _as_questions(client, error.get("data")) or reply
    return reply


def _as_questions(client: Client, data: Json) -> Reply | None:
    """Both say: send the user to these addresses, then repeat the request."""
    asked = data.get("elicitations") if isinstance(data, dict) else None
    takes_urls = "url" in client.capabilities.get("elicitation", ())
    if not (takes_urls and isinstance(asked, list) and all(isinstance(a, dict) for a in asked)):
        return None
    questions = {
        f"url{n}": {"method": "elicitation/create", "params": eras.without(a, "elicitationId")}
        for n, a in enumerate(asked, 1)
    }
    return {"result": {"resultType": "input_required", "inputRequests": questions}}
