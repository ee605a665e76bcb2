"""The hash-chained trail: appending, verifying and exporting."""
