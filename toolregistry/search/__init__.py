"""Finds tools by what they do. Knows nothing of tenants, scopes or Django."""

from toolregistry.search.documents import Document
from toolregistry.search.embedding import DEFAULT_MODEL, Embedder, ModelUnavailable
from toolregistry.search.index import Index

__all__ = ["DEFAULT_MODEL", "Document", "Embedder", "Index", "ModelUnavailable"]
