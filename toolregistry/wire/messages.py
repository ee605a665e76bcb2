"""JSON-RPC 2.0 messages as plain dictionaries."""

from governance.jsontext import Json, Object

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603

RequestId = str | int

Reply = Object
"""A response without its envelope: `{"result": …}` or `{"error": …}`."""


class RpcError(Exception):
    """Ends a request with a JSON-RPC error."""

    def __init__(self, code: int, message: str, data: Json = None, status: int = 200) -> None:
        super().__init__(message)
        self.reply = error(code, message, data)
        self.status = status


def error(code: int, message: str, data: Json = None) -> Reply:
    body = {"code": code, "message": message}
    return {"error": body if data is None else body | {"data": data}}


def request(id: RequestId, method: str, params: Object) -> Object:
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def notification(method: str, params: Object | None = None) -> Object:
    message: Object = {"jsonrpc": "2.0", "method": method}
    return message if params is None else message | {"params": params}


def response(id: RequestId | None, reply: Reply) -> Object:
    return {"jsonrpc": "2.0", "id": id, **reply}


def reply_of(message: Object) -> Reply:
    return {"result": message["result"]} if "result" in message else {"error": message["error"]}


def is_id(value: Json) -> bool:
    return type(value) in (str, int)


def fault(message: Json) -> str | None:
    """Why this is not an MCP message, or None if it is one."""
    if isinstance(message, list):
        return "batches are not supported; send one message per request"
    if not isinstance(message, dict):
        return "a message is a JSON object"
    if message.get("jsonrpc") != "2.0":
        return '"jsonrpc" must be "2.0"'
    if "method" in message:
        return _fault_in_request(message)
    if ("result" in message) == ("error" in message):
        return 'a message has a "method", a "result" or an "error"'
    if "result" in message:
        if not is_id(message.get("id")):
            return '"id" must be a string or an integer'
        return None if isinstance(message["result"], dict) else '"result" must be an object'
    body = message["error"]
    if not isinstance(body, dict) or type(body.get("code")) is not int:
        return '"error" must be an object with an integer "code"'
    if message.get("id") is not None and not is_id(message["id"]):
        return '"id" must be a string, an integer or null'
    return None


def _fault_in_request(message: Object) -> str | None:
    if not isinstance(message["method"], str):
        return '"method" must be a string'
    if "id" in message and not is_id(message["id"]):
        return '"id" must be a string or an integer'
    params = message.get("params")
    if params is not None and not isinstance(params, dict):
        return '"params" must be an object'
    if params and params.get("_meta") is not None and not isinstance(params["_meta"], dict):
        return '"_meta" must be an object'
    return None
