"""A page that shows what the detectors make of a message. Nothing of it is stored or logged."""
