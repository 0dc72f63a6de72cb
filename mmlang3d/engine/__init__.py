"""Training machinery."""

from .checkpoint_hooks import SafeCheckpointHook
from .exemplar_loop import ExemplarLoop
from .logging_hooks import AttentionLogHook
from .loops import SeededTestLoop
from .muon import MuonAdamW
from .optimizers import FusedAdamWConstructor, NamedGroupsConstructor
from .runner import Lang3DRunner

__all__ = [
    "AttentionLogHook",
    "ExemplarLoop",
    "FusedAdamWConstructor",
    "Lang3DRunner",
    "MuonAdamW",
    "NamedGroupsConstructor",
    "SafeCheckpointHook",
    "SeededTestLoop",
]
