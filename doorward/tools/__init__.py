"""Programs beside the gateway, each behind a command."""
