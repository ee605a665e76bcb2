"""Who may do what: roles, and telling two people apart."""
