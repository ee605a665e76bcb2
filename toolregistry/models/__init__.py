from toolregistry.models.credentials import Credential, Login
from toolregistry.models.pins import Pin, Version
from toolregistry.models.servers import Server

__all__ = ["Credential", "Login", "Pin", "Server", "Version"]
