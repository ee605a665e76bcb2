"""From the MCP configs that clients keep to a starter policy. Those files are only ever read."""
