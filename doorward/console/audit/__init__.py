"""The audit trail: searching it, a record's page, and downloads."""
