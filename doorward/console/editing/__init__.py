"""The forms that add, change and remove tenants, servers, policies and agents."""
