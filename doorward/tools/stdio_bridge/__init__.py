"""`doorward stdio`: MCP on standard input and output, carried to a gateway over HTTP.

Clients wait for it to start, so it imports neither Django nor the MCP SDK.
"""
