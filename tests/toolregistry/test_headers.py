"""Doorward's rules for the modern era's headers agree with the SDK's."""

import subprocess
import sys

from hypothesis import given, settings
from hypothesis import strategies as st
from mcp.shared import inbound

from proxy.entry.mcp.modern import check_envelope
from toolregistry.wire import eras, headers
from toolregistry.wire.messages import RpcError

seeded = settings(derandomize=True, deadline=None, max_examples=200)


def one_of(*choices):
    return st.sampled_from(choices)


wrapped = st.from_regex(r"\s?=\?base64\?[QUJD=é ]{0,6}\?=\s?", fullmatch=True)
texts = st.text(max_size=6) | wrapped | one_of("42", "42.0", "4.2e1", "true", "=?base64?/w==?=")
values = texts | one_of(None, True, False, 42, 42.0, 42.5, -7, 10**30, [1], {})
marks = st.fixed_dictionaries(
    {
        "type": one_of("string", "integer", "boolean", "number", ["string"]),
        "x-mcp-header": one_of("Zone", "zone", "Id", "Area", "a b", "", 7),
    }
)
KEYWORDS = ("items", "not", "else", "default", "anyOf", "examples", "$defs", "properties")
schemas = st.recursive(
    marks | one_of({}, True),
    lambda inner: (
        st.fixed_dictionaries({"properties": st.dictionaries(one_of("a", "b", "c"), inner)})
        | st.dictionaries(one_of(*KEYWORDS), inner | st.lists(inner, max_size=2), max_size=2)
    ),
    max_leaves=4,
)


def nested(kind):
    region = {"type": kind, "x-mcp-header": "Region"}
    return {"type": "object", "properties": {"to": {"properties": {"region": region}}}}


@seeded
@given(texts)
def test_values_are_wrapped_and_unwrapped_alike(text):
    assert headers.encode(text) == inbound.encode_header_value(text)
    assert headers.decode(text) == inbound.decode_header_value(text)
    assert headers.decode(headers.encode(text)) == text


@seeded
@given(schemas)
def test_the_same_arguments_are_mirrored(schema):
    invalid = inbound.find_invalid_x_mcp_header(schema)
    assert headers.mirrored_by(schema) == ({} if invalid else inbound.x_mcp_header_map(schema))


@seeded
@given(values, st.none() | texts, st.booleans())
def test_parameters_are_spelt_and_checked_alike(value, header, honest):
    schema, arguments = nested("integer"), {"to": {"region": value}}
    mirrored = headers.mirrored_by(schema)
    own = headers.parameters(mirrored, arguments)
    assert own == inbound.mcp_param_headers(mirrored, arguments)
    header = own.get("Mcp-Param-Region") if honest else header
    sent = {} if header is None else {"mcp-param-region": header}
    refused = inbound.validate_mcp_param_headers(schema, arguments, sent)
    assert headers.mismatched(mirrored, arguments, sent) == (refused and "Mcp-Param-Region")


@seeded
@given(
    method=one_of(*inbound.NAME_BEARING_METHODS, "tools/list"),
    name=one_of("read", " größe", None, 7),
    version=one_of(eras.MODERN, eras.MODERN, "2099-01-01", None, 7),
    dropped=one_of("", "", "", eras.VERSION, eras.CAPABILITIES),
    altered=st.dictionaries(
        one_of("mcp-protocol-version", "mcp-method", "mcp-name"), one_of("x", None), max_size=1
    ),
)
def test_the_same_envelopes_are_refused_with_the_same_errors(
    method, name, version, dropped, altered
):
    meta = eras.without({eras.VERSION: version, eras.CAPABILITIES: {}}, dropped)
    message = {"method": method, "params": {"name": name, "uri": name, "_meta": meta}}
    sent = headers.routing(str(version), method, message["params"]) | altered
    sent = {key: value for key, value in sent.items() if value is not None}
    theirs = inbound.classify_inbound_request(message, headers=sent)
    ours = {}
    try:
        check_envelope(message, sent)
    except RpcError as refusal:
        ours = refusal.reply["error"]
    assert ours.get("code") == getattr(theirs, "code", None)
    assert ours.get("data") == getattr(theirs, "data", None)


def test_a_worker_does_not_import_the_sdk():
    script = "import sys, doorward.asgi; print({'mcp', 'mcp_types'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
