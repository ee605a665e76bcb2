"""Calls that are judged and never made: `explain` and `replay`. Nothing here writes or connects."""
