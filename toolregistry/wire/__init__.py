"""JSON-RPC messages, protocol eras and framing, shared by both edges."""
