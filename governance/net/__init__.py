"""Outgoing HTTP, and Doorward's own address."""
