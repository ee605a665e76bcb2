"""Live links to servers. Nothing here touches the database."""
