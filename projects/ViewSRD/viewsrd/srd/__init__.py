"""Simple Relation Decoupling: one short sentence for each anchor that a query names."""

from .decoupler import QueryParaphraser, RelationDecoupler
from .local import LocalLanguageModel
from .quantized import QuantizedLanguageModel
from .rules import ClauseRewriter
from .server import ServedLanguageModel

__all__ = [
    "ClauseRewriter",
    "LocalLanguageModel",
    "QuantizedLanguageModel",
    "QueryParaphraser",
    "RelationDecoupler",
    "ServedLanguageModel",
]
