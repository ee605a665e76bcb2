"""Telling people that a call waits for them: channels, the outbox, and sending."""
