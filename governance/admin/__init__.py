"""The console's pages for approvals, records, agents, policies and tenants."""
