from toolregistry.models.pins import Pin, Version
from toolregistry.models.servers import Server

__all__ = ["Pin", "Server", "Version"]
