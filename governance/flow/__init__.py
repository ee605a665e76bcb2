"""What agents have read: the marks that flow control judges, and where values were first seen."""
