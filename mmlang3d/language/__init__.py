"""Words, the classes that a sentence mentions, and the sentence cache. Needs no torch."""
