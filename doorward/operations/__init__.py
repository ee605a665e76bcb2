"""What an operator needs to run Doorward: probes, metrics, traces, checks, backups and keys."""
