"""The Django project: settings, routes, the command line, and what spans the apps."""
