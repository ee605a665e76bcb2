"""The Django project: settings, routes, the console, the REST API and the command line."""
