from toolregistry.models.credentials import Credential, Login
from toolregistry.models.pins import Pin, Version
from toolregistry.models.servers import LastProcess, Server

__all__ = ["Credential", "LastProcess", "Login", "Pin", "Server", "Version"]
