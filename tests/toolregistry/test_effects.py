import pytest

from toolregistry.pins.effects import suggest


@pytest.mark.parametrize(
    ("name", "description", "effect"),
    [
        ("listOrders", None, "reads"),
        ("get_commit", "Gets one commit.", "reads"),
        ("merge_request_list", "", "reads"),
        ("weather", "Retrieves the forecast. Call set_city first.", "reads"),
        ("commit", "", "mutates"),
        ("get_or_create_user", "", "mutates"),
        ("delete_list", "", "mutates"),
        ("get_report", "Fetches the report and deletes it.", "mutates"),
        ("query", "Any SQL statement", "mutates"),
        ("frobnicate", {"not": "text"}, "mutates"),
    ],
)
def test_only_a_tool_with_no_sign_of_a_change_is_said_to_read(name, description, effect):
    assert suggest({"name": name, "description": description}).effect == effect
