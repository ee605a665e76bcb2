"""What was masked in results: kept so that it can be written back, or revealed to a person."""
