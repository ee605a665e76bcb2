"""Earlier states of a tenant's configuration."""
