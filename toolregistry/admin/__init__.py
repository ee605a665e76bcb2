"""The console's pages for servers and their tools."""
