"""Kinds of things, colour names, mentioned classes and the sentence cache. Needs no torch."""
