"""The admin site: signing in, the overview, and the frame around each app's pages."""
