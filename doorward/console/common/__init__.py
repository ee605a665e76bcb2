"""What the screens share: the base of a section, filters and template tags."""
