import pytest

from tests.servers import tool
from toolregistry.pins import labels


def taking(*names):
    return {"type": "object", "properties": {name: {} for name in names}}


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        (tool("fetch", schema=taking("url")), "untrusted outbound"),
        (tool("lookup", annotations={"openWorldHint": True}), "untrusted outbound"),
        (tool("listEmails"), "untrusted private"),
        (tool("get_issue"), "untrusted"),
        (tool("customers.get_customer"), "private"),
        (tool("add_issue_comment"), "outbound"),
        (tool("send_email"), "outbound"),
        (tool("delete_file"), ""),
        (tool("get_current_time"), ""),
        ({"name": 5, "inputSchema": [], "annotations": "none"}, ""),
    ],
)
def test_labels_are_guessed_from_a_definition(definition, expected):
    assert [label.name for label in labels.suggest(definition)] == expected.split()
