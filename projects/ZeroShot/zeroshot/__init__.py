"""Zero-shot grounding by rules. Importing this registers its parts, and ViewSRD's."""

import mmlang3d.viewsrd  # noqa: F401

from .decoupler import ParserDecoupler
from .grounder import RuleBasedGrounder
from .word_embeddings import WordVectorTextEncoder

__all__ = ["ParserDecoupler", "RuleBasedGrounder", "WordVectorTextEncoder"]
