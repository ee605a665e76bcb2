"""Finds injected instructions, secrets and personal data in JSON values. Pure; linear time."""

from governance.detect.engine import Finding, Inspection, Treatment, inspect, sanitize
from governance.detect.registry import RULES

__all__ = ["RULES", "Finding", "Inspection", "Treatment", "inspect", "sanitize"]
