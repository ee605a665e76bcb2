from django.apps import AppConfig


class ToolRegistryConfig(AppConfig):
    name = "toolregistry"
    verbose_name = "Tool registry"
