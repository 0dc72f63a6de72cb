"""Training machinery."""

from .checkpoint_hooks import SafeCheckpointHook
from .loops import SeededTestLoop
from .optimizers import NamedGroupsConstructor
from .runner import Lang3DRunner

__all__ = ["Lang3DRunner", "NamedGroupsConstructor", "SafeCheckpointHook", "SeededTestLoop"]
