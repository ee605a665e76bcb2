"""An agent's page: its keys, its marks, and explaining a call."""
