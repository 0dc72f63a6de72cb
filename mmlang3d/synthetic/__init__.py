"""Seeded, furnished rooms with sentences, written in the real data sets' formats."""

from .export import write_rooms

__all__ = ["write_rooms"]
