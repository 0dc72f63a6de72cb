"""Training machinery."""

from .optimizers import NamedGroupsConstructor
from .runner import Lang3DRunner

__all__ = ["Lang3DRunner", "NamedGroupsConstructor"]
